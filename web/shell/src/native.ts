// Guests that are `tellin --sandbox --wire`. It hides credentials and keeps drafts with the command line's own code.

import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import type { Socket } from "node:net";
import { fileURLToPath } from "node:url";
import type { FromGuest } from "./guest.js";
import { locate } from "./node-package.js";
import type { Engine, Guest } from "./platform.js";
import { concat, framed } from "./postcard.js";
import type { Bytes } from "./postcard.js";
import type { Draft, Limits, Program, ShellOptions } from "./types.js";

const [MOUNT_CALL, STDOUT, STDERR, STORAGE] = [0, 1, 2, 4];
const HEADING_BYTES = 12;

function programFlag([name, { wasm }]: [string, Program]): string {
  if (wasm instanceof Uint8Array) throw new TypeError(`beside real folders, the program ${name} has to be a file`);
  return `${name}=${wasm instanceof URL ? fileURLToPath(wasm) : wasm}`;
}

function flagsFor(options: ShellOptions, limits: Limits): string[] {
  const values = {
    "--mount": options.mounts?.filter((mount) => typeof mount === "string"),
    // The native part has a Python of its own, with its library.
    "--program": Object.entries(options.programs ?? {})
      .filter(([, { libraries }]) => !libraries)
      .map(programFlag),
    "--hide": options.hide,
    "--show": options.show,
    "--draft": options.draft,
    "--allow-net": options.allowNet,
    "--net-header": options.netHeaders,
    "--max-memory": limits.memory,
    "--max-file-bytes": limits.fileBytes,
    "--max-files": limits.files,
    "--max-processes": limits.processes,
  };
  return Object.entries(values).flatMap(([flag, given]) => [given ?? []].flat().map((value) => `${flag}=${value}`));
}

const withoutName = (complaint: string) => complaint.trim().replace(/^tellin: /gm, "");

/** Returns what takes the output, piece by piece. */
function frameReader(take: (descriptor: number, work: number, bytes: Bytes) => void): (piece: Uint8Array) => void {
  let [pieces, held, needed] = [[] as Uint8Array[], 0, HEADING_BYTES];
  return (piece) => {
    pieces.push(piece);
    held += piece.length;
    if (held < needed) return;
    let rest = concat(pieces);
    for (needed = HEADING_BYTES; rest.length >= needed; needed = HEADING_BYTES) {
      const heading = new DataView(rest.buffer, rest.byteOffset);
      needed += heading.getUint32(8, true);
      if (rest.length < needed) break;
      take(heading.getUint32(0, true), heading.getUint32(4, true), rest.slice(HEADING_BYTES, needed));
      rest = rest.subarray(needed);
    }
    [pieces, held] = [[rest], rest.length];
  };
}

function startGuest(program: string, flags: string[], saved: Bytes[], onMessage: (message: FromGuest) => void): Guest {
  // Ctrl-C at the terminal is for Node. The child ends with its input.
  const child = spawn(program, ["--sandbox", "--wire", ...flags], { detached: true });
  let [complaint, storing] = ["", new Uint8Array()];
  const takeFrame = (descriptor: number, work: number, bytes: Bytes) => {
    if (descriptor === STORAGE) storing = bytes;
    else if (descriptor === MOUNT_CALL) onMessage(bytes.length > 0 ? { kind: "mount", call: bytes } : { kind: "wake" });
    else if (descriptor === STDOUT) onMessage({ kind: "output", work, stream: "stdout", bytes });
    else if (descriptor === STDERR) onMessage({ kind: "output", work, stream: "stderr", bytes });
    else onMessage({ kind: "response", encoded: bytes, storing });
  };
  const fail = (cause: string) => onMessage({ kind: "fault", outOfMemory: false, cause });
  child.stdout.on("data", frameReader(takeFrame));
  child.stderr.on("data", (piece) => (complaint += String(piece)));
  // If it has gone, `close` says why.
  child.stdin.on("error", () => undefined);
  child.on("error", (error) => fail(error.message));
  child.on("close", (status, signal) =>
    fail(withoutName(complaint) || `tellin ended with ${String(status ?? signal)}`),
  );
  child.unref();
  for (const stream of [child.stdin, child.stdout, child.stderr]) (stream as Socket).unref();
  const post = (message: Bytes) => void child.stdin.write(concat(framed(message)));
  post(concat(saved));
  return { post, answer: post, terminate: () => child.stdin.end() };
}

function draftNamed(program: string, name: string): Draft {
  const perform = (action: string, paths: string[]) =>
    new Promise<{ stdout: string; said: string }>((resolve, reject) => {
      const args = ["draft", action, name, ...(paths.length > 0 ? ["--", ...paths] : [])];
      execFile(program, args, { maxBuffer: Infinity }, (error, stdout, stderr) => {
        const said = withoutName(stderr);
        // The store keeps no draft that has never had a change.
        if (!error || (action !== "undo" && said.endsWith(`there is no draft ${name}`))) resolve({ stdout, said });
        else reject(new Error(said || error.message));
      });
    });
  return {
    name,
    diff: async (...paths) => (await perform("show", paths)).stdout,
    apply: async (...paths) => (await perform("apply", paths)).said,
    undo: async () => (await perform("undo", [])).said,
  };
}

export function nativeEngine(options: ShellOptions, limits: Limits): Engine {
  const name = `tellin-${process.platform}-${process.arch}`;
  const program = locate(`${name}/bin/tellin`, `real folders and the network need \`npm install ${name}\``);
  const hasOverlay = options.mounts?.some((mount) => typeof mount === "string" && !/:r[ow]$/.test(mount));
  // Replies name the draft only once it has changes, so the name is chosen here.
  const draft = options.draft ?? (hasOverlay ? `node-${randomBytes(4).toString("hex")}` : undefined);
  const flags = flagsFor({ ...options, draft }, limits);
  return {
    recoversItself: true,
    programs: [],
    libraries: [],
    start: (saved, onMessage) => startGuest(program, flags, saved, onMessage),
    draft: draft === undefined ? undefined : draftNamed(program, draft),
  };
}
