// The shell that callers see. One loop steps the machine, for requests and for the jobs that they leave.

import { RunningCommand } from "./command.js";
import { Machine, Queue } from "./machine.js";
import { loadModule } from "./module.js";
import type { Platform } from "./platform.js";
import { toText } from "./postcard.js";
import type { Bytes, Encoded } from "./postcard.js";
import { messages } from "./protocol.js";
import type { Answers, CommandEvent, Config } from "./protocol.js";
import { PATIENCE_MS, Request } from "./request.js";
import type * as api from "./types.js";

const DEFAULT_LIMITS: api.Limits = { memory: 2 ** 30, fileBytes: 2 ** 29, files: 1e6, processes: 512, timeout: 120 };
/** How long a background job may keep a call from being answered. */
const BACKGROUND_PATIENCE_MS = 5 * PATIENCE_MS;

function checkSeconds(seconds: number): number {
  if (seconds >= 0) return seconds;
  throw new RangeError(`a timeout is a number of seconds from 0 up, not ${seconds}`);
}

function configure({ limits: given = {}, env = {}, agent = true }: api.ShellOptions): Config {
  const limits = { ...DEFAULT_LIMITS };
  for (const [name, value] of Object.entries(given) as [keyof api.Limits, number | undefined][]) {
    if (!(name in limits)) throw new TypeError(`limits.${name} is not one of ${Object.keys(limits).join(", ")}`);
    if (value === undefined) continue;
    if (name !== "timeout" && !(Number.isSafeInteger(value) && value > 0)) {
      throw new RangeError(`limits.${name} must be a whole number above 0, not ${value}`);
    }
    limits[name] = name === "timeout" ? checkSeconds(value) : value;
  }
  const invalid = Object.entries(env).find(([name, value]) => !/^[^=\0]+$/.test(name) || value.includes("\0"));
  if (invalid) throw new TypeError(`${JSON.stringify(invalid[0])} needs a name without "=", and can hold no NUL`);
  return { limits, env: Object.entries(env), agent };
}

interface Active {
  request: Request;
  resolve: (reply: Promise<api.Reply>) => void;
  reject: (error: unknown) => void;
}

export class Session implements api.Shell {
  private readonly machine: Machine;
  private readonly requests = new Queue();
  private readonly handlers = new Map<string, api.CommandHandler>();
  private readonly commands = new Map<number, RunningCommand>();
  private active: Active | undefined;
  /** Where output goes, even after it has ended. */
  private latest: Request | undefined;
  private isPumping = false;
  /** Counts what has been sent that may let a process run. */
  private nudges = 0;
  private cancelSleep: (() => void) | undefined;

  private constructor(
    private readonly platform: Platform,
    module: WebAssembly.Module,
    private readonly config: Config,
    saved: Bytes[],
  ) {
    this.machine = new Machine(platform, module, config, saved, (bytes, stream) => this.latest?.print(bytes, stream));
  }

  static async create(platform: Platform, options: api.ShellOptions): Promise<api.Shell> {
    const config = configure(options);
    const module = await loadModule(platform, config.limits.memory, options.onProgress);
    const session = new Session(platform, module, config, options.snapshot ? [new Uint8Array(options.snapshot)] : []);
    try {
      await session.call(messages.checkMounts, "done");
      for (const [path, data] of Object.entries(options.files ?? {})) await session.writeFile(path, data);
      for (const [name, handler] of Object.entries(options.commands ?? {})) await session.register(name, handler);
      return session;
    } catch (error) {
      session.close();
      throw error;
    }
  }

  run(script: string, options: api.RunOptions = {}): Promise<api.Reply> {
    return this.attend(this.requests.add(() => this.perform(script, options)));
  }

  async register(name: string, handler: api.CommandHandler, summary = "A command in JavaScript."): Promise<void> {
    await this.attend(this.machine.register(name, summary));
    this.handlers.set(name, handler);
  }

  readFile(path: string): Promise<Bytes> {
    return this.call(messages.readFile(path), "bytes", path);
  }

  async readText(path: string): Promise<string> {
    return toText(await this.readFile(path));
  }

  writeFile(path: string, data: string | Uint8Array): Promise<void> {
    return this.call(messages.writeFile(path, data), "done", path);
  }

  mkdir(path: string): Promise<void> {
    return this.call(messages.mkdir(path), "done", path);
  }

  readDir(path: string): Promise<api.Entry[]> {
    return this.call(messages.readDir(path), "entries", path);
  }

  stat(path: string): Promise<api.Metadata> {
    return this.call(messages.stat(path), "metadata", path);
  }

  remove(path: string): Promise<void> {
    return this.call(messages.remove(path), "done", path);
  }

  snapshot(): Promise<Bytes> {
    return this.attend(this.machine.snapshot());
  }

  complete(line: string): Promise<api.Completion> {
    return this.call(messages.complete(line), "completion");
  }

  isUnfinished(script: string): Promise<boolean> {
    return this.call(messages.isUnfinished(script), "flag");
  }

  close(): void {
    this.machine.close();
    this.endCommands();
    this.nudge();
  }

  private call<Kind extends keyof Answers>(message: Encoded, kind: Kind, path?: string): Promise<Answers[Kind]> {
    if (!this.active) this.machine.insist(BACKGROUND_PATIENCE_MS);
    return this.attend(this.machine.call(message, kind, path));
  }

  /** Keeps the process running for a caller who waits. A call that cost the guest its life is then looked into. */
  private attend<T>(result: Promise<T>): Promise<T> {
    result.catch(() => this.nudge());
    return result.finally(this.platform.stayAlive());
  }

  private async perform(script: string, options: api.RunOptions): Promise<api.Reply> {
    if (typeof script !== "string") throw new TypeError("the script must be a string");
    options.signal?.throwIfAborted();
    const seconds = checkSeconds(options.timeout ?? this.config.limits.timeout);
    const request = new Request(this.platform, this.machine, (message) => this.send(message), options);
    try {
      this.machine.insist(BACKGROUND_PATIENCE_MS);
      await request.start(script, seconds);
      return await new Promise((resolve, reject) => {
        [this.active, this.latest] = [{ request, resolve, reject }, request];
        this.nudge();
      });
    } finally {
      this.active = undefined;
      request.end();
    }
  }

  /** For calls without an answer. If one fails, so does the next step. */
  private send(message: Encoded): void {
    this.machine.call(message, "done").catch(() => undefined);
    this.nudge();
  }

  private nudge(): void {
    this.nudges++;
    this.cancelSleep?.();
    if (this.isPumping) return;
    this.isPumping = true;
    this.pump().catch((error: unknown) => {
      this.isPumping = false;
      this.active?.reject(error);
    });
  }

  private async pump(): Promise<void> {
    for (;;) {
      const nudges = this.nudges;
      const step = await this.machine.step();
      if (step.kind === "command") {
        this.takeEvent(step.id, step.event);
      } else if (step.kind === "finished") {
        this.active?.resolve(this.active.request.reply(step.status));
        this.active = undefined;
      } else if (step.kind === "fault") {
        this.endCommands();
        await this.active?.request.recover(step);
      } else if (step.kind === "blocked" && nudges === this.nudges) {
        this.isPumping = false;
        if (step.wakeIn !== undefined)
          this.cancelSleep = this.platform.after(Math.ceil(step.wakeIn), () => this.nudge());
        if (step.input) this.active?.request.supplyInput(step.input);
        return;
      }
    }
  }

  private takeEvent(id: number, event: CommandEvent): void {
    if (event.kind === "started") {
      const command = new RunningCommand((action) => this.send(messages.act(id, action)));
      this.commands.set(id, command);
      void command.run(this.handlers.get(event.name), event);
    } else if (event.kind === "done") {
      this.commands.get(id)?.done(event.result);
    } else {
      this.commands.get(id)?.end();
      this.commands.delete(id);
    }
  }

  private endCommands(): void {
    for (const command of this.commands.values()) command.end();
    this.commands.clear();
  }
}
