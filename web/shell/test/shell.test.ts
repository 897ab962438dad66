import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Shell } from "tellin";
import type { CommandHandler, JobReply, Reply } from "tellin";

test("a reply has the nine fields of --json, and state carries over", async () => {
  const shell = await Shell.create({ files: { "src/a": "b\na\n" }, env: { N: "1" } });
  const reply = await shell.run("cd src; export M=2; sort a | head -n $N; cat >&2; f() { echo $M; }; false", {
    stdin: "é",
  });
  const rest = { cwd: "/workspace/src", env: { M: "2" }, truncated: false, stdout_log: null, stderr_log: null };
  const expected = { status: 1, stdout: "a\n", stderr: "é", duration_ms: 0, ...rest };
  assert.equal(JSON.stringify({ ...reply, duration_ms: 0, env: { M: reply.env.M } }), JSON.stringify(expected));
  assert.equal((await shell.run("f")).stdout, "2\n");
});

test("requests take turns, and exit ends only one", async () => {
  const shell = await Shell.create();
  const replies = await Promise.all(["sleep 0.02; x=1", "exit 3", "echo $x"].map((script) => shell.run(script)));
  assert.deepEqual(
    replies.map(({ status, stdout }) => `${status} ${stdout}`),
    ["0 ", "3 ", "0 1\n"],
  );
});

test("long output is trimmed in the reply, and whole in the log and the callback", async () => {
  const shell = await Shell.create();
  let bytes = 0;
  const reply = await shell.run("seq 10000", { onOutput: (piece) => (bytes += piece.length) });
  assert.match(reply.stdout, /^200\n\[tellin: 9600 lines omitted\]\n9801$/m);
  assert.equal((await shell.readFile(reply.stdout_log ?? "")).length, 48894);
  assert.equal(bytes, 48894);
});

test("files can be read and written directly", async () => {
  const shell = await Shell.create({ limits: { fileBytes: 10_000 } });
  await shell.writeFile("a/b", Uint8Array.of(0, 255));
  await shell.mkdir("a/c");
  assert.deepEqual(await shell.readFile("a/b"), Uint8Array.of(0, 255));
  assert.deepEqual(await shell.readDir("a"), [
    { name: "b", kind: "file" },
    { name: "c", kind: "directory" },
  ]);
  await shell.run("touch -d @86400 a/b");
  assert.deepEqual(await shell.stat("a/b"), { kind: "file", mode: 0o644, size: 2, modified: new Date(86400e3) });
  await shell.remove("a/b");
  await assert.rejects(shell.readText("a/b"), { code: "ENOENT", message: "a/b: No such file or directory" });
  await assert.rejects(shell.writeFile("big", "x".repeat(20_000)), /limits.fileBytes/);
});

test("snapshots are those of the command line", async () => {
  const snapshot = await readFile(new URL("../../../tests/fixtures/version-1.snapshot", import.meta.url));
  const first = await Shell.create({ snapshot });
  assert.equal((await first.run("greet; name=again")).stdout, "hello snapshot\n");
  const second = await Shell.create({ snapshot: await first.snapshot() });
  assert.equal((await second.run("greet")).stdout, "hello again\n");
  await assert.rejects(Shell.create({ snapshot: snapshot.subarray(0, 100) }), /cut short/);
  await assert.rejects(Shell.create({ snapshot: new Uint8Array() }), /cut short/);
});

test("commands in JavaScript stream, fail and are killed like any other", async () => {
  let killed = false;
  const commands: Record<string, CommandHandler> = {
    async shout(command) {
      await setTimeout(5);
      await command.write(`${(await command.readText()).toUpperCase()}${command.args.join()} ${command.env.X ?? ""}\n`);
      return 3;
    },
    async endless(command) {
      command.signal.onabort = () => (killed = true);
      for (;;) await command.write("y\n");
    },
    broken() {
      throw new Error("no luck");
    },
  };
  const shell = await Shell.create({ commands });
  const reply = await shell.run("echo hi | X=x shout a b > f; echo $?; cat f; endless | head -n 1; broken");
  assert.deepEqual(
    [reply.stdout, reply.stderr, reply.status, killed],
    ["3\nHI\na,b x\ny\n", "broken: no luck\n", 1, true],
  );
  assert.match((await shell.run("help")).stdout, /shout/);
});

test("input can come as a program asks for it", async () => {
  const shell = await Shell.create();
  const lines = ["one\n", "", "two\n"];
  assert.equal((await shell.run("tac", { stdin: () => Promise.resolve(lines.shift()) })).stdout, "two\none\n");
  await assert.rejects(shell.run("cat", { stdin: () => Promise.reject(new Error("gone")) }), /gone/);
});

test("a timeout or a signal ends a request with its output", async () => {
  const shell = await Shell.create();
  const controller = new AbortController();
  const options = { signal: controller.signal, onOutput: () => controller.abort() };
  const stopped = await shell.run("echo before; while :; do :; done", options);
  assert.deepEqual([stopped.status, stopped.stdout], [130, "before\n"]);
  assert.equal((await shell.run("sleep 100", { timeout: 0.05 })).status, 124);
  await assert.rejects(shell.run("echo never", options), { name: "AbortError" });
});

test("after a hard stop the session goes on from its last finished request", async () => {
  const shell = await Shell.create({ limits: { memory: 64 << 20 }, commands: { seven: () => 7 } });
  await shell.run("echo kept > file; x=kept; cd /tmp");
  const lose = "echo lost > /workspace/file; x=lost; echo so far;";
  const full = await shell.run(`${lose} s=x; while :; do s+=$s; done`);
  assert.deepEqual([full.status, full.stdout], [137, "so far\n"]);
  assert.match(full.stderr, /limits.memory/);
  const controller = new AbortController();
  const onOutput = () => void setTimeout(3000).then(() => controller.abort());
  // One substitution that takes hours, and never yields.
  const stuck = await shell.run(`${lose} printf '%0900000d' 0 | sed -E 's/(0)(0*1\\1)?/x/g'`, {
    signal: controller.signal,
    onOutput,
  });
  assert.deepEqual([stuck.status, stuck.stdout], [130, "so far\n"]);
  assert.equal((await shell.run("seven; echo $? $x $PWD; cat /workspace/file")).stdout, "7 kept /tmp\nkept\n");
});

function running(reply: Reply | JobReply): JobReply {
  assert.ok(reply.status === null, JSON.stringify(reply));
  return reply;
}

test("a slow request goes on as a job, and takes input and signals", async () => {
  const shell = await Shell.create({ files: { "sub/file": "" } });
  await shell.run("x=before");
  const first = running(await shell.run("x=job; ls; read; echo $REPLY; sleep 100", { until: "file", cwd: "sub" }));
  assert.deepEqual([first.stdout, first.cwd], ["file\n", "/workspace"]);
  const waited = shell.follow(first.job, { stdin: "typed\n", until: "typed" });
  assert.equal((await shell.run("echo $x")).stdout, "before\n");
  assert.equal((await waited).stdout, "typed\n");
  const last = await shell.follow(first.job, { kill: "TERM" });
  assert.deepEqual([last.status, await shell.readText(last.stdout_log ?? "")], [143, "file\ntyped\n"]);
  await assert.rejects(shell.follow(first.job), /Live jobs: none/);
});

test("a prompt on a terminal is reported and answered", async () => {
  const shell = await Shell.create();
  const asked = running(await shell.run("read -p 'Name? ' name; echo \"Hi $name\"", { tty: true }));
  assert.deepEqual([asked.stdout, asked.waiting_for_input], ["Name? ", true]);
  const done = await shell.follow(asked.job, { stdin: "Ada\n" });
  assert.deepEqual([done.stdout, done.status], ["Ada\nHi Ada\n", 0]);
});

test("a job that is lost in a hard stop still has its last reply", async () => {
  const shell = await Shell.create({ limits: { memory: 64 << 20 } });
  const { job } = running(await shell.run("echo unread; : > up; sleep 100", { wait: 0 }));
  assert.equal((await shell.run("until [ -e up ]; do :; done; s=x; while :; do s+=$s; done")).status, 137);
  const last = await shell.follow(job);
  assert.deepEqual([last.status, last.stdout], [137, "unread\n"]);
  const stuck = await shell.run("printf '%0900000d' 0 | sed -E 's/(0)(0*1\\1)?/x/g'", { timeout: 1 });
  assert.equal(stuck.status, 124);
});

test("bad options are refused, and a closed shell answers no more", async () => {
  await assert.rejects(Shell.create({ limits: { memory: 1000 } }), /limits.memory must be at least/);
  await assert.rejects(Shell.create({ limits: { files: -1 } }), /limits.files/);
  await assert.rejects(Shell.create({ env: { "A=B": "" } }), /needs a name/);
  const shell = await Shell.create();
  await assert.rejects(shell.run(":", { timeout: NaN }), /timeout/);
  const sleeping = shell.run("echo; sleep 100", { onOutput: () => shell.close() });
  await assert.rejects(sleeping, /closed/);
  await assert.rejects(shell.readDir("/"), /closed/);
});
