// The package's own terms for the messages of `tellin.wasm`.

import { Reader, toText } from "./postcard.js";
import type { Bytes, Data, Encoded } from "./postcard.js";
import type { Completion, Entry, FileKind, InputMode, Limits, Metadata, RunOptions, Stream } from "./types.js";
import * as wire from "./wire.generated.js";

export const SIGNALS = { INT: 2, KILL: 9, TERM: 15 } as const;

/** Only asides are bound by it, and this package starts none. */
const OUTPUT_LIMIT = 64 << 20;

const STREAMS: Record<Stream, wire.Stream> = { stdout: "Stdout", stderr: "Stderr" };

const toDuration = (ms: number): wire.Duration => ({ secs: Math.floor(ms / 1e3), nanos: Math.floor((ms % 1e3) * 1e6) });
const call = (value: wire.Call) => wire.writeMessage({ tag: "Call", value });
const file = (path: string, operation: wire.FileOperation) => call({ tag: "File", path, operation });

export interface Config {
  limits: Limits;
  env: [string, string][];
  agent: boolean;
}

export const messages = {
  open({ limits: { memory, fileBytes, files, processes }, env, agent }: Config, restore: boolean): Encoded {
    const config = {
      limits: { memory, file_bytes: fileBytes, files, processes, output: OUTPUT_LIMIT, time: undefined },
      env: env.map(([name, value]) => `${name}=${value}`),
      agent: agent ? "tellin" : undefined,
    };
    return wire.writeMessage({ tag: "Open", config, restore, replies: true });
  },
  start: (script: string, stdin: Data | undefined, terminal?: RunOptions["terminal"]) =>
    call({ tag: "Start", value: { script: { tag: "Request", value: script }, stdin, terminal } }),
  step: (ms: number) => call({ tag: "Step", budget: toDuration(ms) }),
  feed: (value: Data) => call({ tag: "Feed", value }),
  signal: (value: number) => call({ tag: "Signal", value }),
  register: (name: string, summary: string) => call({ tag: "Register", name, summary }),
  act: (id: number, action: Action) => call({ tag: "Act", id, action }),
  readFile: (path: string) => file(path, { tag: "Read" }),
  writeFile: (path: string, value: Data) => file(path, { tag: "Write", value }),
  mkdir: (path: string) => file(path, { tag: "MakeDirectory", mode: 0o755 }),
  readDir: (path: string) => file(path, { tag: "List" }),
  stat: (path: string) => file(path, { tag: "Metadata" }),
  remove: (path: string) => file(path, { tag: "Remove" }),
  checkMounts: call({ tag: "CheckMounts" }),
  complete: (value: string) => call({ tag: "Complete", value }),
  isUnfinished: (value: string) => call({ tag: "IsUnfinished", value }),
  save: wire.writeMessage({ tag: "Save" }),
  reply: (status: number, ms: number) => wire.writeMessage({ tag: "Reply", status, duration_ms: Math.round(ms) }),
  replay: (stream: Stream, data: Data) => wire.writeMessage({ tag: "Replay", value: [STREAMS[stream], data] }),
};

export type Action = wire.Action;

export const actions = {
  read: { tag: "Read" } as const,
  readFile: (value: string): Action => ({ tag: "ReadFile", value }),
  write: (stream: Stream, data: Data): Action => ({ tag: "Write", value: [STREAMS[stream], data] }),
  exit: (value: number): Action => ({ tag: "Exit", value }),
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

const KINDS: Record<wire.Kind, FileKind> = {
  File: "file",
  Directory: "directory",
  Symlink: "symlink",
  Fifo: "fifo",
  Socket: "socket",
  CharDevice: "device",
  BlockDevice: "device",
};

const FILE_ERRORS: Record<wire.Error, Answers["fileError"]> = {
  NotFound: ["ENOENT", "No such file or directory"],
  Exists: ["EEXIST", "File exists"],
  NotDirectory: ["ENOTDIR", "Not a directory"],
  IsDirectory: ["EISDIR", "Is a directory"],
  NotEmpty: ["ENOTEMPTY", "Directory not empty"],
  PermissionDenied: ["EACCES", "Permission denied"],
  NotPermitted: ["EPERM", "Operation not permitted"],
  ReadOnly: ["EROFS", "Read-only file system"],
  CrossDevice: ["EXDEV", "Invalid cross-device link"],
  Busy: ["EBUSY", "Device or resource busy"],
  Loop: ["ELOOP", "Too many levels of symbolic links"],
  NameTooLong: ["ENAMETOOLONG", "File name too long"],
  Invalid: ["EINVAL", "Invalid argument"],
  NoDevice: ["ENXIO", "No such device or address"],
  Unsupported: ["ENOTSUP", "Operation not supported"],
  TooManyOpenFiles: ["EMFILE", "Too many open files"],
  NoSpace: ["ENOSPC", "No space left on device"],
  ByteQuota: ["ENOSPC", "No space left on device (limits.fileBytes)"],
  FileQuota: ["ENOSPC", "No space left on device (limits.files)"],
  Io: ["EIO", "Input/output error"],
  Hidden: ["EACCES", "Permission denied (the file is hidden)"],
};

const unexpected = (tag: string) => new RangeError(`the guest answered with ${tag}, which this package never asks for`);

function toMetadata({ kind, mode, size, modified }: wire.Metadata): Metadata {
  return { kind: KINDS[kind], mode, size, modified: new Date(modified.seconds * 1e3 + modified.nanoseconds / 1e6) };
}

function toEvent(event: wire.CommandEvent): CommandEvent {
  switch (event.tag) {
    case "Started": {
      const { name, args, cwd, env } = event;
      return { kind: "started", name, args: args.map(toText), cwd: toText(cwd), env: env.map(toText) };
    }
    case "Done":
      return { kind: "done", result: event.value.tag === "Ok" ? event.value.value : new Error(event.value.value) };
    case "Ended":
      return { kind: "ended" };
  }
}

function toStep(step: wire.Step): Step {
  switch (step.tag) {
    case "Runnable":
      return { kind: "runnable" };
    case "Blocked": {
      const wakeIn = step.wake_in && step.wake_in.secs * 1e3 + step.wake_in.nanos / 1e6;
      return { kind: "blocked", wakeIn, input: step.input };
    }
    case "Command":
      return { kind: "command", id: step.id, event: toEvent(step.event) };
    case "Finished":
      return { kind: "finished", status: step.value.status };
    default:
      throw unexpected(step.tag);
  }
}

function toAnswer(answer: wire.Answer): Answer {
  switch (answer.tag) {
    case "Done":
      return { kind: "done", value: undefined };
    case "Failed":
      return { kind: "failed", value: answer.value };
    case "FileError":
      return { kind: "fileError", value: FILE_ERRORS[answer.value] };
    case "Bytes":
      return { kind: "bytes", value: answer.value };
    case "Entries":
      return {
        kind: "entries",
        value: answer.value.map(({ name, kind }) => ({ name: toText(name), kind: KINDS[kind] })),
      };
    case "Metadata":
      return { kind: "metadata", value: toMetadata(answer.value) };
    case "Step":
      return { kind: "step", value: toStep(answer.value) };
    case "Completion": {
      const { word, candidates } = answer.value;
      return { kind: "completion", value: { word: toText(word), candidates: candidates.map(toText) } };
    }
    case "Flag":
      return { kind: "flag", value: answer.value };
    default:
      throw unexpected(answer.tag);
  }
}

export function readResponse(encoded: Bytes): { stored: wire.Stored; answer: Answer } {
  const { stored, answer } = wire.readResponse(new Reader(encoded));
  return { stored, answer: toAnswer(answer) };
}
