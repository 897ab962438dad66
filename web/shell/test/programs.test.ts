import assert from "node:assert/strict";
import { test } from "node:test";
import { Shell } from "tellin";
import { python } from "tellin-python";

test("Python is a process: it streams, reads files and runs the machine's programs", async () => {
  const script = `import json, subprocess, sys
print(json.load(open("data.json")), subprocess.check_output(["wc", "-c"], input=b"four").strip(), flush=True)
for line in sys.stdin: print(int(line) * 2)`;
  const shell = await Shell.create({ programs: python, files: { "data.json": "[1]", "run.py": script } });
  assert.equal((await shell.run("seq 1000000000 | python run.py 2>/dev/null | head -n 3")).stdout, "[1] b'4'\n2\n4\n");
});

test("an endless loop or allocation costs one process, and holds up no other", async () => {
  const shell = await Shell.create({ programs: python, limits: { memory: 128 << 20 } });
  const busy = 'python -c \'open("begun", "w").close()\nwhile True: pass\' & until [ -e begun ]; do sleep 0.05; done';
  assert.equal((await shell.run(`kept=1; ${busy}; kill $!; wait $!`)).status, 143);
  assert.match((await shell.run("python -c 'bytes(1 << 30)'")).stderr, /MemoryError/);
  assert.equal((await shell.run("echo $kept")).stdout, "1\n");
});

test("a module that is no command is refused with the cause", async () => {
  const shell = await Shell.create({ programs: { bad: { wasm: new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0]) } } });
  const { status, stderr } = await shell.run("bad");
  assert.deepEqual([status, stderr], [126, "bad: it is no WebAssembly module with a memory of its own\n"]);
});
