// The package as a host of the shared suite. `tests/tests/package.rs` gives it a JSON list of scripts on standard
// input, and judges the results that it prints.

import { json } from "node:stream/consumers";
import { Shell } from "tellin";

const WORKERS = 4;

async function run(script: string) {
  const shell = await Shell.create({ agent: false, env: { LC_ALL: "C.UTF-8", TZ: "UTC" } });
  const output = { stdout: [] as number[], stderr: [] as number[] };
  // A case expects a shell of its own, which ends with it.
  const { status } = await shell.run(`tellin -c '${script.replaceAll("'", "'\\''")}'`, {
    timeout: 60,
    onOutput: (bytes, stream) => bytes.forEach((byte) => output[stream].push(byte)),
  });
  shell.close();
  return [status, output.stdout, output.stderr];
}

const scripts = ((await json(process.stdin)) as string[]).entries();
const results: unknown[] = [];
const work = async () => {
  for (const [index, script] of scripts) results[index] = await run(script);
};
await Promise.all(Array.from({ length: WORKERS }, work));
console.log(JSON.stringify(results));
