import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const wasm = join(root, "tellin.wasm");

// An empty project, with the package and its native part installed as npm packs them.
const cwd = mkdtempSync(join(tmpdir(), "tellin-pack-"));
after(() => rmSync(cwd, { recursive: true }));
const env = { ...process.env, XDG_STATE_HOME: join(cwd, "state") };
const run = (program: string, ...args: string[]) => execFileSync(program, args, { cwd, env, encoding: "utf8" }).trim();
const runModule = (code: string) => run(process.execPath, "--input-type=module", "--eval", code);
const install = (...packages: string[]) =>
  run("npm", "install", "--offline", "--no-audit", "--prefix", cwd, ...packages);
install(`./${run("npm", "pack", "--silent", root)}`);

const COUNTING = `import { Shell } from "tellin";
  Shell.create(OPTIONS).then((shell) => shell.run("seq 3 | wc -l")).then(({ stdout }) => console.log(stdout));`;

test("the packed package runs a script, and says what real folders need", () => {
  assert.equal(runModule(COUNTING.replace("OPTIONS", "")), "3");
  assert.match(
    runModule(
      `import { Shell } from "tellin"; await Shell.create({ mounts: ["."] }).catch((error) => console.log(error.message))`,
    ),
    /npm install tellin-/,
  );
  assert.equal(run(process.execPath, "--print", "require('tellin/package.json').name"), "tellin");
});

test("with its native part it edits a real folder, through a draft", () => {
  install(join(root, "../native"));
  mkdirSync(join(cwd, "project"));
  writeFileSync(join(cwd, "project/greet.py"), 'print("helo")\n');
  writeFileSync(join(cwd, "project/.env"), "SECRET=1");
  const printed = runModule(`
    import { readFileSync } from "node:fs";
    import { Shell } from "tellin";
    const source = { stat: (path) => ({ kind: path ? "file" : "directory" }), readDir: () => [], readFile: (path) => path };
    const commands = { shout: async (command) => command.write((await command.readText()).toUpperCase()) };
    const shell = await Shell.create({ mounts: ["project", { at: "/any", source }], commands });
    const onDisk = () => readFileSync("project/greet.py", "utf8");
    const { stdout, stderr } = await shell.run("sed -i s/helo/hello/ greet.py; python greet.py; shout < /any/thing; cat .env");
    const found = [stdout, /hidden/.test(stderr), await shell.changes(), onDisk(), (await shell.draft.diff()).split("\\n").at(-2)];
    found.push(await shell.draft.apply(), onDisk(), (await shell.draft.undo(), onDisk()));
    console.log(JSON.stringify(found));`);
  const [old, mended] = ['print("helo")\n', 'print("hello")\n'];
  const changes = [{ path: "/workspace/greet.py", state: "modified" }];
  const expected = ["hello\nTHING", true, changes, old, '+print("hello")', "applied 1 change", mended, old];
  assert.deepEqual(JSON.parse(printed), expected);
});

test("and reaches the one server that is allowed", () => {
  const printed = runModule(`
    import { once } from "node:events";
    import { createServer } from "node:http";
    import { Shell } from "tellin";
    const server = createServer((_, response) => setTimeout(() => response.end("served"), 50)).listen(0, "127.0.0.1");
    await once(server, "listening");
    const place = "127.0.0.1:" + server.address().port;
    for (const allowNet of [[place], []]) {
      const { stdout, stderr } = await (await Shell.create({ allowNet })).run("curl -sS " + place);
      console.log(stdout || stderr.includes("--allow-net"));
    }
    process.exit();`);
  assert.equal(printed, "served\ntrue");
});

test("an esbuild bundle finds the package's files, or can be told where they are", () => {
  const bundle = (contents: string, outfile: string, format: "esm" | "cjs") =>
    buildSync({
      stdin: { contents, resolveDir: cwd },
      bundle: true,
      platform: "node",
      format,
      outfile,
      logLevel: "error",
    });
  for (const [name, format] of [
    ["out/a.mjs", "esm"],
    ["out/a.cjs", "cjs"],
  ] as const) {
    bundle(COUNTING.replace("OPTIONS", ""), join(cwd, name), format);
    assert.equal(run(process.execPath, name), "3");
  }
  const away = mkdtempSync(join(tmpdir(), "tellin-bundle-"));
  const [main, worker] = [join(away, "main.mjs"), join(away, "worker.mjs")];
  bundle(`import "tellin/worker";`, worker, "esm");
  bundle(COUNTING.replace("OPTIONS", JSON.stringify({ wasm, worker })), main, "esm");
  assert.equal(run(process.execPath, main), "3");
  rmSync(away, { recursive: true });
});

test("the types pass TypeScript 5.6 without skipLibCheck", () => {
  writeFileSync(
    join(cwd, "use.mts"),
    `import { Shell } from "tellin"; new Blob([await (await Shell.create()).snapshot()]);`,
  );
  const compiler = createRequire(import.meta.url).resolve("typescript-5.6/bin/tsc");
  assert.equal(
    run(process.execPath, compiler, "--noEmit", "--strict", "--module", "nodenext", "--target", "es2022", "use.mts"),
    "",
  );
});

test("tellin.wasm is under 3.5 MB gzipped, and imports only WASI", () => {
  const bytes = readFileSync(wasm);
  assert.ok(gzipSync(bytes).length < 3.5e6, `it is ${gzipSync(bytes).length} bytes`);
  const imports = WebAssembly.Module.imports(new WebAssembly.Module(bytes));
  assert.deepEqual(new Set(imports.map(({ module }) => module)), new Set(["wasi_snapshot_preview1"]));
});

test("tellin.wasm is a command for a stock WASI runtime", () => {
  const runner = `
    const wasi = new (require("node:wasi").WASI)({ version: "preview1", args: process.argv.slice(1), env: { WHO: "you" } });
    const module = new WebAssembly.Module(require("node:fs").readFileSync(process.argv[1]));
    process.exitCode = wasi.start(new WebAssembly.Instance(module, wasi.getImportObject()));`;
  const args = ["--eval", runner, wasm, "-c", "sleep 0.01; echo $WHO; sort; exit 3"];
  const { status, stdout } = spawnSync(process.execPath, args, { input: "b\na\n", encoding: "utf8" });
  assert.deepEqual([status, stdout], [3, "you\na\nb\n"]);
});
