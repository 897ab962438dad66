export type Stream = "stdout" | "stderr";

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

export interface ShellOptions {
  /** Contents by path. A relative path starts at `/workspace`. */
  files?: Record<string, string | Uint8Array>;
  env?: Record<string, string>;
  limits?: Partial<Limits>;
  /** From {@link Shell.snapshot} or `tellin --save`. */
  snapshot?: Uint8Array;
  commands?: Record<string, CommandHandler>;
  /** Agent mode, as with `--json`: background jobs write to logs. It is on by default. */
  agent?: boolean;
  /** Hears how much of `tellin.wasm` has come. `total` is 0 if the server does not say. */
  onProgress?: (loaded: number, total: number) => void;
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
  /** Requests take turns, in the order of the calls. */
  run(script: string, options?: RunOptions & NoJobOptions): Promise<Reply>;
  run(script: string, options: RunOptions & JobOptions): Promise<Reply | JobReply>;
  /** Gives a job's new output, and its status once it has ended. After that the job is gone. */
  follow(job: string, options?: FollowOptions): Promise<Reply | JobReply>;
  /** Adds a program to `/usr/bin`. `summary` is its line in `help`. */
  register(name: string, handler: CommandHandler, summary?: string): Promise<void>;
  readFile(path: string): Promise<Uint8Array<ArrayBuffer>>;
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
  snapshot(): Promise<Uint8Array<ArrayBuffer>>;
  /** What Tab offers at the end of `line`. */
  complete(line: string): Promise<Completion>;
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
