import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

const root = fileURLToPath(new URL("..", import.meta.url));
const wasm = join(root, "tellin.wasm");

test("the packed package runs a script from an empty folder", (context) => {
  const cwd = mkdtempSync(join(tmpdir(), "tellin-pack-"));
  context.after(() => rmSync(cwd, { recursive: true }));
  const run = (program: string, ...args: string[]) => execFileSync(program, args, { cwd, encoding: "utf8" }).trim();
  const tarball = run("npm", "pack", "--silent", root);
  run("npm", "install", "--offline", "--no-audit", "--prefix", cwd, `./${tarball}`);
  const code = `import { Shell } from "tellin"; console.log((await (await Shell.create()).run("seq 3 | wc -l")).stdout)`;
  assert.equal(run(process.execPath, "--input-type=module", "--eval", code), "3");
});

test("tellin.wasm is under 3 MB gzipped, and imports only WASI", () => {
  const bytes = readFileSync(wasm);
  assert.ok(gzipSync(bytes).length < 3e6, `it is ${gzipSync(bytes).length} bytes`);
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
