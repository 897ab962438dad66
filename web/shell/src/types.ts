export type Stream = "stdout" | "stderr";

/** `Uint8Array<ArrayBuffer>`, in a form that TypeScript 5.6 reads too. */
export type OwnBytes = ReturnType<Uint8Array["slice"]>;

export interface Limits {
  /** In bytes, files included. The default is 1 GiB. */
  memory: number;
  /** The default is 512 MiB. */
  fileBytes: number;
  /** The default is 1,000,000. */
  files: number;
  /** The default is 512. */
  processes: number;
  /** Seconds for one request, or 0 for no limit. The default is 120. */
  timeout: number;
}

type Awaitable<T> = T | Promise<T>;

/** Files that a mount reads as scripts ask for them. Paths start at its root, which is `""`, and pass through no link. */
export interface MountSource {
  /** Nothing means that there is no such file. A link is not followed. */
  stat(path: string): Awaitable<(Pick<Metadata, "kind"> & Partial<Metadata>) | undefined>;
  readDir(path: string): Awaitable<Entry[]>;
  readFile(path: string): Awaitable<string | Uint8Array>;
  readLink?(path: string): Awaitable<string>;
}

export interface Mount {
  /** The absolute path at which it appears. */
  at: string;
  source: MountSource;
  /** With `cow`, the default, scripts can change it, and the changes stay in the shell. */
  mode?: "cow" | "ro";
}

/** A WASI preview 1 command. Nothing of it is fetched until it is used. */
export interface Program {
  wasm: string | URL | Uint8Array;
  /** Folders that it needs, by absolute path. Each is a gzipped ustar archive. */
  libraries?: Record<string, string | URL>;
}

/** These reach the real machine, so they need Node and the package for its platform, such as `tellin-linux-x64`. */
export interface NodeOptions {
  /** Globs of mounted files that scripts may not read, beside the usual credentials. */
  hide?: string[];
  /** Globs of files that are not to be hidden. */
  show?: string[];
  /** A name for the draft. If there is one of that name, it is continued. */
  draft?: string;
  /** Each is `HOST[:PORT]`. */
  allowNet?: string[];
  /** Each is `HOST:NAME: VALUE`, and is added outside the sandbox. */
  netHeaders?: string[];
}

export interface ShellOptions extends NodeOptions {
  /** A string is a real folder, as for `--mount`: `DIR[:PATH][:ro|cow|rw]`. It needs what {@link NodeOptions} do. */
  mounts?: (Mount | string)[];
  /** Contents by path. A relative path starts at `/workspace`. */
  files?: Record<string, string | Uint8Array>;
  env?: Record<string, string>;
  limits?: Partial<Limits>;
  /** From {@link Shell.snapshot} or `tellin --save`. */
  snapshot?: Uint8Array;
  commands?: Record<string, CommandHandler>;
  /** For `/usr/bin`, by name. The package `tellin-python` has such a record. */
  programs?: Record<string, Program>;
  /** Agent mode, as with `--json`: background jobs write to logs. It is on by default. */
  agent?: boolean;
  /** Hears how much of `tellin.wasm` has come. `total` is 0 if the server does not say. */
  onProgress?: (loaded: number, total: number) => void;
  /** Called when a snapshot would differ from the last, even while a script runs. Not with real folders. */
  onChange?: () => void;
  /** Where `tellin.wasm` is, or its bytes, for a bundle that has left the package behind. */
  wasm?: string | URL | Uint8Array;
  /** The same for the worker's script, which is the module `tellin/worker`. */
  worker?: string | URL;
}

/** How the program that waits for input would have a terminal deliver it. */
export interface InputMode {
  echo: boolean;
  lines: boolean;
}

export interface RunOptions {
  /** In seconds, or 0 for no limit. Past it the status is 124. */
  timeout?: number;
  /** Where it runs. The shell's own directory stays as it is. */
  cwd?: string;
  /** A function is called whenever a program waits for input, and gives nothing at the end of it. */
  stdin?: string | Uint8Array | ((mode: InputMode) => Promise<string | Uint8Array | undefined>);
  /** Aborting it is like Ctrl-C: the reply still comes, with status 130. */
  signal?: AbortSignal;
  /** Gets the exact bytes as they are written, without the budget. */
  onOutput?: (bytes: Uint8Array, stream: Stream) => void;
  /** Makes the streams look like a terminal of this size. Background jobs then go on writing to `onOutput`. */
  terminal?: { columns: number; rows: number };
  /** `stdout` has both streams in the order written, as text without escapes. */
  plain?: boolean;
  /** With `false`, nothing is cut from the reply. */
  budget?: boolean;
  /** It runs at once in a copy of the shell, as if in parentheses, beside whatever else runs. */
  aside?: boolean;
}

/** Any of the first three lets a request go on as a job, as if it had been in parentheses. Its input then stays open. */
export interface JobOptions {
  /** Seconds until it becomes a job. The default is 30. */
  wait?: number;
  /** A regular expression, in ripgrep's syntax. It becomes a job as soon as its output matches. */
  until?: string;
  /** It gets a terminal, and `stdout` is what a person would read there. It becomes a job when it waits for input. */
  tty?: boolean;
  /** No input follows `stdin`. */
  closeStdin?: boolean;
}

/** A request without these always runs to its end. */
export type NoJobOptions = Partial<Record<"wait" | "until" | "tty", undefined>>;

export interface FollowOptions {
  /** The most seconds to wait. The default is 30 if there is input, a signal or a pattern, and otherwise 0. */
  wait?: number;
  /** A regular expression that ends the wait as soon as the new output matches. */
  until?: string;
  stdin?: string | Uint8Array;
  closeStdin?: boolean;
  /** A signal for all of its processes, such as `TERM`. */
  kill?: string;
  /** Aborting it ends the wait, and leaves the job alone. */
  signal?: AbortSignal;
}

/** The same as `tellin --json` prints. */
export interface Reply {
  status: number;
  stdout: string;
  stderr: string;
  duration_ms: number;
  cwd: string;
  /** Exported variables that changed. `null` is one that was removed. */
  env: Record<string, string | null>;
  truncated: boolean;
  /** The path of the full output, in the shell's own filesystem. */
  stdout_log: string | null;
  stderr_log: string | null;
}

/** About a request that still runs. It has the output since the last reply. */
export interface JobReply extends Omit<Reply, "status"> {
  status: null;
  /** For {@link Shell.follow}. */
  job: string;
  waiting_for_input: boolean;
}

export type FileKind = "file" | "directory" | "symlink" | "fifo" | "socket" | "device";

export interface Entry {
  name: string;
  kind: FileKind;
}

export interface Metadata {
  kind: FileKind;
  mode: number;
  size: number;
  modified: Date;
}

export interface Completion {
  /** The end of the line, which a candidate replaces. */
  word: string;
  /** One that is a whole word ends in a space. */
  candidates: string[];
}

export interface Change {
  /** Absolute. */
  path: string;
  state: "added" | "modified" | "deleted";
}

/** The changes to real folders. It outlives the shell, and is what `tellin draft` works on. */
export interface Draft {
  name: string;
  /** A patch for `git apply`, of everything or of these real paths. */
  diff(...paths: string[]): Promise<string>;
  /** Writes all of those changes to the disk, or none. It gives what it has to say, such as what it held back. */
  apply(...paths: string[]): Promise<string>;
  /** Takes back the last apply. */
  undo(): Promise<string>;
}

/** One run of a command that is written in JavaScript. */
export interface Command {
  /** Without the command's own name. */
  args: string[];
  cwd: string;
  env: Record<string, string>;
  /** Aborted when the command is killed. */
  signal: AbortSignal;
  /** The next piece of standard input. An empty one is the end. */
  read(): Promise<Uint8Array>;
  /** All that is left of standard input. */
  readText(): Promise<string>;
  /** A relative path starts at the command's directory. */
  readFile(path: string): Promise<Uint8Array>;
  /** Waits while a pipe is full. */
  write(data: string | Uint8Array): Promise<void>;
  writeError(data: string | Uint8Array): Promise<void>;
}

/** A number is the status, and anything else means 0. What it throws is printed, and gives status 1. */
export type CommandHandler = (command: Command) => unknown;

/** A persistent shell with files of its own. In its methods, a relative path starts at the shell's directory. */
export interface Shell {
  /** Requests take turns, in the order of the calls. One from a command's handler runs `aside`. */
  run(script: string, options?: RunOptions & NoJobOptions): Promise<Reply>;
  run(script: string, options: RunOptions & JobOptions): Promise<Reply | JobReply>;
  /** Gives a job's new output, and its status once it has ended. After that the job is gone. */
  follow(job: string, options?: FollowOptions): Promise<Reply | JobReply>;
  /** Adds a program to `/usr/bin`. `summary` is its line in `help`. */
  register(name: string, handler: CommandHandler, summary?: string): Promise<void>;
  readFile(path: string): Promise<OwnBytes>;
  readText(path: string): Promise<string>;
  /** Makes missing parents too. */
  writeFile(path: string, data: string | Uint8Array): Promise<void>;
  /** Makes missing parents too. */
  mkdir(path: string): Promise<void>;
  /** Sorted by name. */
  readDir(path: string): Promise<Entry[]>;
  stat(path: string): Promise<Metadata>;
  /** Removes a file, a link or an empty directory. */
  remove(path: string): Promise<void>;
  /** The files and the shell's state, for `snapshot` in {@link ShellOptions} or for `tellin --load`. */
  snapshot(): Promise<OwnBytes>;
  /** What differs from the mounts, and from `files`: by default those it was created with. `.git` is left out of those. */
  changes(files?: ShellOptions["files"]): Promise<Change[]>;
  /** The same as a patch, whose paths start at `/workspace`. */
  diff(files?: ShellOptions["files"]): Promise<string>;
  /** Set if a real folder is mounted copy-on-write. */
  readonly draft: Draft | undefined;
  /** Ctrl-C for the request that is running. Unlike an abort, it leaves a script that traps or ignores it running. */
  interrupt(): void;
  /** What Tab offers at the end of `line`, in the shell's directory or in `cwd`. */
  complete(line: string, cwd?: string): Promise<Completion>;
  /** Whether `script` stops in the middle of a command, so that a terminal should ask for more. */
  isUnfinished(script: string): Promise<boolean>;
  /** Stops everything and frees the worker. An idle shell does not keep Node running. */
  close(): void;
}

/** `code` is the name of the `errno`, such as `ENOENT`. */
export class FileError extends Error {
  override name = "FileError";

  constructor(
    readonly code: string,
    readonly path: string,
    cause: string,
  ) {
    super(`${path}: ${cause}`);
  }
}
