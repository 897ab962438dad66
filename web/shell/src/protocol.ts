// The messages of `tellin.wasm`. They follow `wire.rs` and `protocol.rs` in host-wasi/machine, field by field.

import { Reader, bytes, duration, list, option, signed, unsigned } from "./postcard.js";
import type { Bytes, Data, Encoded } from "./postcard.js";
import type { Completion, Entry, FileKind, InputMode, Limits, Metadata, RunOptions, Stream } from "./types.js";

export const SIGNALS = { INT: 2, KILL: 9, TERM: 15 } as const;

/** Only asides are bound by it, and this package starts none. */
const OUTPUT_LIMIT = 64 << 20;

const stream = (name: Stream): Encoded => (name === "stdout" ? 0 : 1);
const call = (variant: number, ...fields: Encoded[]): Encoded => [1, variant, fields];
const file = (path: string, variant: number, ...fields: Encoded[]): Encoded => call(8, bytes(path), variant, fields);

export interface Config {
  limits: Limits;
  env: [string, string][];
  agent: boolean;
}

export const messages = {
  open({ limits, env, agent }: Config, restore: boolean): Encoded {
    const sizes = [limits.memory, limits.fileBytes, limits.files, limits.processes, OUTPUT_LIMIT].map(unsigned);
    const pairs = list(env.map(([name, value]) => bytes(`${name}=${value}`)));
    const [noTimeLimit, withReplies] = [0, 1];
    return [0, sizes, noTimeLimit, pairs, option(agent ? "tellin" : undefined, bytes), Number(restore), withReplies];
  },
  start(script: string, stdin: Data | undefined, terminal?: RunOptions["terminal"]): Encoded {
    const size = option(terminal, ({ columns, rows }) => [unsigned(columns), unsigned(rows)]);
    return call(0, 0, bytes(script), option(stdin, bytes), size);
  },
  step: (ms: number) => call(1, duration(ms)),
  feed: (data: Data) => call(2, bytes(data)),
  signal: (number: number) => call(3, number),
  register: (name: string, summary: string) => call(4, bytes(name), bytes(summary)),
  act: (id: number, action: Encoded) => call(5, unsigned(id), action),
  readFile: (path: string) => file(path, 0),
  writeFile: (path: string, data: Data) => file(path, 1, bytes(data)),
  mkdir: (path: string) => file(path, 2, unsigned(0o755)),
  readDir: (path: string) => file(path, 4),
  stat: (path: string) => file(path, 5),
  remove: (path: string) => file(path, 6),
  checkMounts: call(9),
  complete: (line: string) => call(10, bytes(line)),
  isUnfinished: (script: string) => call(11, bytes(script)),
  save: [2],
  reply: (status: number, ms: number): Encoded => [3, signed(status), unsigned(Math.round(ms))],
  replay: (name: Stream, data: Data): Encoded => [4, stream(name), bytes(data)],
};

export const actions = {
  read: [0],
  readFile: (path: string): Encoded => [1, bytes(path)],
  write: (name: Stream, data: Data): Encoded => [2, stream(name), bytes(data)],
  exit: (status: number): Encoded => [3, signed(status)],
};

export type CommandEvent =
  | { kind: "started"; name: string; args: string[]; cwd: string; env: string[] }
  | { kind: "done"; result: Bytes | Error }
  | { kind: "ended" };

export type Step =
  | { kind: "runnable" }
  | { kind: "blocked"; wakeIn: number | undefined; input: InputMode | undefined }
  | { kind: "command"; id: number; event: CommandEvent }
  | { kind: "finished"; status: number };

export interface Answers {
  done: undefined;
  failed: string;
  fileError: readonly [code: string, cause: string];
  bytes: Bytes;
  entries: Entry[];
  metadata: Metadata;
  step: Step;
  completion: Completion;
  flag: boolean;
}

export type Answer = { [Kind in keyof Answers]: { kind: Kind; value: Answers[Kind] } }[keyof Answers];

const KINDS: FileKind[] = ["file", "directory", "symlink", "fifo", "socket", "device", "device"];

const FILE_ERRORS = [
  ["ENOENT", "No such file or directory"],
  ["EEXIST", "File exists"],
  ["ENOTDIR", "Not a directory"],
  ["EISDIR", "Is a directory"],
  ["ENOTEMPTY", "Directory not empty"],
  ["EACCES", "Permission denied"],
  ["EPERM", "Operation not permitted"],
  ["EROFS", "Read-only file system"],
  ["EXDEV", "Invalid cross-device link"],
  ["EBUSY", "Device or resource busy"],
  ["ELOOP", "Too many levels of symbolic links"],
  ["ENAMETOOLONG", "File name too long"],
  ["EINVAL", "Invalid argument"],
  ["ENXIO", "No such device or address"],
  ["ENOTSUP", "Operation not supported"],
  ["EMFILE", "Too many open files"],
  ["ENOSPC", "No space left on device"],
  ["ENOSPC", "No space left on device (limits.fileBytes)"],
  ["ENOSPC", "No space left on device (limits.files)"],
  ["EIO", "Input/output error"],
  ["EACCES", "Permission denied (the file is hidden)"],
] as const;

function readMetadata(reader: Reader): Metadata {
  const [kind, mode, size] = [reader.variant(KINDS), reader.unsigned(), reader.unsigned()];
  const time = () => new Date(reader.signed() * 1e3 + reader.unsigned() / 1e6);
  // The device, the inode, the number of links and the time of access are passed over.
  const [, , , , modified] = [reader.unsigned(), reader.unsigned(), reader.unsigned(), time(), time()];
  return { kind, mode, size, modified };
}

function readEvent(reader: Reader): CommandEvent {
  const texts = () => reader.list(() => reader.text());
  return reader.variant<() => CommandEvent>([
    () => ({ kind: "started", name: reader.text(), args: texts(), cwd: reader.text(), env: texts() }),
    () => ({ kind: "done", result: reader.flag() ? new Error(reader.text()) : reader.bytes() }),
    () => ({ kind: "ended" }),
  ])();
}

function readStep(reader: Reader): Step {
  const mode = () => ({ echo: reader.flag(), lines: reader.flag() });
  const aside = undefined;
  return reader.variant<() => Step>([
    () => ({ kind: "runnable" }),
    () => ({ kind: "blocked", wakeIn: reader.option(() => reader.duration()), input: reader.option(mode) }),
    () => ({ kind: "command", id: reader.unsigned(), event: readEvent(reader) }),
    aside,
    () => ({ kind: "finished", status: reader.signed() }),
  ])();
}

export function readResponse(encoded: Bytes): { stored: "nothing" | "checkpoint" | "snapshot"; answer: Answer } {
  const reader = new Reader(encoded);
  const stored = reader.variant(["nothing", "checkpoint", "snapshot"] as const);
  const answer = reader.variant<() => Answer>([
    () => ({ kind: "done", value: undefined }),
    () => ({ kind: "failed", value: reader.text() }),
    () => ({ kind: "fileError", value: reader.variant(FILE_ERRORS) }),
    () => ({ kind: "bytes", value: reader.bytes() }),
    () => ({ kind: "entries", value: reader.list(() => ({ name: reader.text(), kind: reader.variant(KINDS) })) }),
    () => ({ kind: "metadata", value: readMetadata(reader) }),
    () => ({ kind: "step", value: readStep(reader) }),
    () => ({ kind: "completion", value: { word: reader.text(), candidates: reader.list(() => reader.text()) } }),
    () => ({ kind: "flag", value: reader.flag() }),
  ])();
  return { stored, answer };
}
