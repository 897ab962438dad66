import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { generateText, stepCountIs } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { Shell } from "tellin";
import type { MountSource } from "tellin";
import { bashTool } from "tellin/ai";

function sourceOf(files: Record<string, string>, read: string[] = []): MountSource {
  return {
    stat: (path) =>
      path === "" ? { kind: "directory" } : path in files ? { kind: "file", size: files[path]?.length } : undefined,
    readDir: () => Object.keys(files).map((name) => ({ name, kind: "file" })),
    async readFile(path) {
      read.push(path);
      await setTimeout(1);
      if (path === "secret") throw Object.assign(new Error(), { code: "EACCES" });
      return files[path] ?? "";
    },
  };
}

test("a mount in JavaScript is read only as scripts ask, and keeps their changes apart", async () => {
  const [files, read] = [{ a: "one\n", large: "x".repeat(1 << 20), secret: "", unread: "" }, [] as string[]];
  const mounts = [
    { at: "/data", source: sourceOf(files, read) },
    { at: "/fixed", source: sourceOf(files), mode: "ro" } as const,
  ];
  const shell = await Shell.create({ mounts });
  const { stdout, stderr } = await shell.run(
    "cd /data; echo *; wc -c < large; cat secret; echo two >> a; cat a; rm /fixed/a",
  );
  assert.equal(stdout, "a large secret unread\n1048576\none\ntwo\n");
  assert.match(stderr, /secret: Permission denied\n.*Read-only file system\n$/);
  assert.ok(!read.includes("unread"));
  assert.deepEqual(await shell.changes(), [{ path: "/data/a", state: "modified" }]);
  assert.match(await shell.diff(), / one\n\+two\n/);
  const status = await shell.run("git init -q; git add a; git status --short a unread");
  assert.equal(status.stdout, "A  a\n?? unread\n");
  const copy = await Shell.create({ mounts, snapshot: await shell.snapshot() });
  assert.equal(await copy.readText("/data/a"), "one\ntwo\n");
});

test("changes and diff are against the files given", async () => {
  const shell = await Shell.create({ files: { "src/it's": "a\nb\n", gone: "x\n", same: "s\n" } });
  await shell.run(`sed -i s/b/c/ src/*; rm gone; touch same; seq 500 > new; cd /`);
  const states = (await shell.changes()).map(({ path, state }) => `${state} ${path}`);
  assert.deepEqual(states, ["deleted /workspace/gone", "added /workspace/new", "modified /workspace/src/it's"]);
  const other = await Shell.create({ files: { "src/it's": "a\nb\n", gone: "x\n" } });
  const { stdout } = await other.run("patch -sp1; cat src/*; wc -l < new; ls", { stdin: await shell.diff() });
  assert.equal(stdout, "a\nc\n500\nnew\nsrc\n");
});

test("a handler can run a script in its own shell, and other callers still take turns", async () => {
  const shell = await Shell.create();
  await shell.register("nested", async (command) => {
    await setTimeout(20);
    await command.write((await shell.run("echo $x; x=lost")).stdout);
  });
  await shell.run("x=1");
  const outer = shell.run("nested");
  await setTimeout(10);
  await shell.run("x=2");
  assert.deepEqual([(await outer).stdout, (await shell.run("echo $x")).stdout], ["1\n", "2\n"]);
});

test("a reply keeps to a budget of bytes", async () => {
  const shell = await Shell.create();
  const script = "yes $(printf %01900d 0) | head -n 400";
  assert.ok((await shell.run(script)).stdout.length < 34_000);
  assert.equal((await shell.run(script, { budget: false })).stdout.length, 400 * 1901);
});

test("the AI SDK's loop calls the tool", async () => {
  const usage = {
    inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 0, text: 0, reasoning: 0 },
  };
  const commands = ["x=kept; echo out; echo err >&2; false", "echo $x"];
  const model = new MockLanguageModelV3({
    doGenerate() {
      const input = JSON.stringify({ command: commands.shift() });
      const content = [{ type: "tool-call", toolCallId: input, toolName: "bash", input } as const];
      return Promise.resolve({ content, finishReason: { unified: "tool-calls", raw: undefined }, usage, warnings: [] });
    },
  });
  const tools = { bash: bashTool(await Shell.create()) };
  const { steps } = await generateText({ model, prompt: "Go.", tools, stopWhen: stepCountIs(2) });
  const results = steps.map((step) => step.toolResults[0]?.output);
  assert.deepEqual(results, ["out\nerr\n[exit status 1]\n", "kept\n"]);
});
