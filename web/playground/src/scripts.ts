// The page's own scripts, which neither wait for the visitor's command nor leave a trace in their shell.

import { Shell } from "tellin";
import type { OwnBytes } from "tellin";

export const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

/** Gives the exact output. It runs in a new shell, where the visitor's functions, options and PATH do not reach. */
export async function runAside(shell: Shell, script: string, stdin?: Uint8Array): Promise<OwnBytes> {
  const pieces: OwnBytes[] = [];
  const { status, stderr } = await shell.run(` /usr/bin/env -i PATH=/usr/bin bash -c ${quoted(script)}`, {
    aside: true,
    budget: false,
    stdin,
    onOutput: (bytes, stream) => stream === "stdout" && pieces.push(bytes.slice()),
  });
  if (status !== 0) throw new Error(stderr);
  return new Uint8Array(await new Blob(pieces).arrayBuffer());
}

export async function inCopy<T>(snapshot: Uint8Array, use: (copy: Shell) => Promise<T>): Promise<T> {
  const copy = await Shell.create({ snapshot, agent: false });
  try {
    return await use(copy);
  } finally {
    copy.close();
  }
}
