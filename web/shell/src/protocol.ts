// The package's own terms for the messages of `tellin.wasm`.

import { Reader, toText } from "./postcard.js";
import type { Bytes, Data, Encoded } from "./postcard.js";
import type * as api from "./types.js";
import type { Completion, Entry, FileKind, InputMode, Limits, Metadata, Stream } from "./types.js";
import * as wire from "./wire.generated.js";

/** Only the Rust API is bound by it. */
const OUTPUT_LIMIT = 64 << 20;
/** In seconds. It stands for `Infinity`. */
const LONGEST_TIME = 2 ** 40;

const STREAMS: Record<Stream, wire.Stream> = { stdout: "Stdout", stderr: "Stderr" };

const toDuration = (ms: number): wire.Duration => ({ secs: Math.floor(ms / 1e3), nanos: Math.floor((ms % 1e3) * 1e6) });
const toMilliseconds = (time: wire.Duration | undefined) => time && time.secs * 1e3 + time.nanos / 1e6;
const order = (value: wire.Order) => wire.writeMessage({ tag: "Order", value });
const call = (value: wire.Call) => wire.writeMessage({ tag: "Call", value });
const file = (path: string, operation: wire.FileOperation) => call({ tag: "File", path, operation });

export interface Config {
  limits: Limits;
  env: [string, string][];
  agent: boolean;
}

export function checkSeconds(seconds: number, what: string): number {
  if (seconds >= 0) return seconds;
  throw new RangeError(`a ${what} is a number of seconds from 0 up, not ${seconds}`);
}

function fromSeconds(seconds: number | undefined, what: string): wire.Duration | undefined {
  return seconds === undefined ? undefined : toDuration(Math.min(checkSeconds(seconds, what), LONGEST_TIME) * 1e3);
}

export type Submitted = wire.Request;

export function toRequest(script: string, options: api.RunOptions & api.JobOptions, timeout: number): Submitted {
  const { stdin = "", terminal, tty, plain, wait, until, aside = false } = options;
  const mayBecomeJob = tty === true || wait !== undefined || until !== undefined;
  if (mayBecomeJob && (terminal || typeof stdin === "function")) {
    throw new TypeError("wait, until and tty cannot go with terminal, or with a function as stdin");
  }
  if (aside && typeof stdin === "function") throw new TypeError("aside cannot go with a function as stdin");
  return {
    script: { tag: "Request", value: script },
    is_aside: aside,
    cwd: options.cwd,
    stdin: typeof stdin === "function" ? undefined : stdin,
    close_stdin: options.closeStdin ?? false,
    display: terminal ? { tag: "Relayed", ...terminal } : { tag: tty ? "Screen" : plain ? "Plain" : "Streams" },
    timeout: timeout === 0 ? undefined : fromSeconds(timeout, "timeout"),
    wait: fromSeconds(wait, "wait"),
    until,
  };
}

export const messages = {
  open({ limits: { memory, fileBytes, files, processes }, env, agent }: Config, restore: boolean): Encoded {
    const config = {
      limits: { memory, file_bytes: fileBytes, files, processes, output: OUTPUT_LIMIT, time: undefined },
      env: env.map(([name, value]) => `${name}=${value}`),
      agent: agent ? "tellin" : undefined,
    };
    return wire.writeMessage({ tag: "Open", config, restore, drives: true });
  },
  mount: (index: number, point: string, mode: "cow" | "ro") =>
    wire.writeMessage({ tag: "Mount", index, point, mode: mode === "ro" ? "ReadOnly" : "CopyOnWrite" }),
  start: (request: Submitted, isBudgeted: boolean) => order({ tag: "Start", request, is_budgeted: isBudgeted }),
  install: (names: string[]) => call({ tag: "Install", value: names.map((name, number) => [name, number]) }),
  interrupt: (work: number) => call({ tag: "Signal", value: [work, "INT"] }),
  visit(job: string, { stdin = "", closeStdin = false, kill, wait, until }: api.FollowOptions): Encoded {
    const value = { job, stdin, close_stdin: closeStdin, signal: kill, wait: fromSeconds(wait, "wait"), until };
    return order({ tag: "Visit", value });
  },
  abort: (value: number) => order({ tag: "Abort", value }),
  advance: (ms: number) => order({ tag: "Advance", value: toDuration(ms) }),
  mourn(request: Submitted, kept: [Stream, Data][], status: number, ms: number, wasAborted: boolean): Encoded {
    const output = kept.map(([stream, data]): [wire.Stream, Data] => [STREAMS[stream], data]);
    const value = { request, output, status, duration: toDuration(ms), was_aborted: wasAborted };
    return order({ tag: "Mourn", value });
  },
  feed: (work: number, data: Data) => call({ tag: "Feed", value: [work, data] }),
  register: (name: string, summary: string) => call({ tag: "Register", name, summary }),
  act: (id: number, action: Action) => call({ tag: "Act", id, action }),
  readFile: (path: string) => file(path, { tag: "Read" }),
  writeFile: (path: string, value: Data) => file(path, { tag: "Write", value }),
  mkdir: (path: string) => file(path, { tag: "MakeDirectory", mode: 0o755 }),
  readDir: (path: string) => file(path, { tag: "List" }),
  stat: (path: string) => file(path, { tag: "Metadata" }),
  remove: (path: string) => file(path, { tag: "Remove" }),
  checkMounts: call({ tag: "CheckMounts" }),
  complete: (line: string, cwd: string | undefined) => call({ tag: "Complete", value: [line, cwd] }),
  isUnfinished: (value: string) => call({ tag: "IsUnfinished", value }),
  save: wire.writeMessage({ tag: "Save" }),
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

export type News =
  | { kind: "awaited"; work: number }
  | { kind: "pause"; longest: number | undefined; input: InputMode | undefined }
  | { kind: "command"; id: number; event: CommandEvent }
  | { kind: "reply"; work: number; reply: api.Reply | api.JobReply };

export interface Answers {
  done: undefined;
  failed: string;
  fileError: readonly [code: string, cause: string];
  bytes: Bytes;
  entries: Entry[];
  metadata: Metadata;
  news: News;
  completion: Completion;
  flag: boolean;
}

export type Answer = { [Kind in keyof Answers]: { kind: Kind; value: Answers[Kind] } }[keyof Answers];

export const KINDS: Record<wire.Kind, FileKind> = {
  File: "file",
  Directory: "directory",
  Symlink: "symlink",
  Fifo: "fifo",
  Socket: "socket",
  CharDevice: "device",
  BlockDevice: "device",
};

export const FILE_ERRORS: Record<wire.Error, Answers["fileError"]> = {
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

function toNews(news: wire.News): News {
  switch (news.tag) {
    case "Awaited":
      return { kind: "awaited", work: news.value };
    case "Pause":
      return { kind: "pause", longest: toMilliseconds(news.value[0]), input: news.value[1] };
    case "Command":
      return { kind: "command", id: news.value[0], event: toEvent(news.value[1]) };
    case "Reply":
      return { kind: "reply", work: news.value[0], reply: JSON.parse(news.value[1]) as api.Reply | api.JobReply };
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

export interface Response {
  stored: wire.Stored;
  answer: Answer;
  /** In milliseconds. */
  nextSignalIn: number | undefined;
  revision: number;
}

export function readResponse(encoded: Bytes): Response {
  const { stored, answer, news, next_signal_in, revision } = wire.readResponse(new Reader(encoded));
  return {
    stored,
    answer: news ? { kind: "news", value: toNews(news) } : toAnswer(answer),
    nextSignalIn: toMilliseconds(next_signal_in),
    revision,
  };
}
