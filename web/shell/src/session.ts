// The shell that callers see. One loop steps the machine, for requests and for the jobs that they leave.

import { Changes } from "./changes.js";
import { RunningCommand } from "./command.js";
import { Machine, PATIENCE_MS, Queue } from "./machine.js";
import type { Fault } from "./machine.js";
import { checkMounts, pointOf } from "./mounts.js";
import type { Engine, Platform } from "./platform.js";
import { toText } from "./postcard.js";
import type { Bytes, Encoded } from "./postcard.js";
import { checkSeconds, messages, toRequest } from "./protocol.js";
import type { Answers, CommandEvent, Config } from "./protocol.js";
import { Request } from "./request.js";
import type { AnyReply, Sender } from "./request.js";
import type * as api from "./types.js";
import { wasmEngine } from "./wasm-engine.js";

const DEFAULT_LIMITS: api.Limits = { memory: 2 ** 30, fileBytes: 2 ** 29, files: 1e6, processes: 512, timeout: 120 };
const DEFAULT_ENV = { TELLIN_OUTPUT_BYTES: "32768" };
const NATIVE_OPTIONS = ["hide", "show", "draft", "allowNet", "netHeaders"] as const;
/** How long a background job may keep a call from being answered. */
const BACKGROUND_PATIENCE_MS = 5 * PATIENCE_MS;

function configure({ limits: given = {}, env = {}, agent = true }: api.ShellOptions): Config {
  const limits = { ...DEFAULT_LIMITS };
  for (const [name, value] of Object.entries(given) as [keyof api.Limits, number | undefined][]) {
    if (!(name in limits)) throw new TypeError(`limits.${name} is not one of ${Object.keys(limits).join(", ")}`);
    if (value === undefined) continue;
    if (name !== "timeout" && !(Number.isSafeInteger(value) && value > 0)) {
      throw new RangeError(`limits.${name} must be a whole number above 0, not ${value}`);
    }
    limits[name] = name === "timeout" ? checkSeconds(value, "timeout") : value;
  }
  const invalid = Object.entries(env).find(([name, value]) => !/^[^=\0]+$/.test(name) || value.includes("\0"));
  if (invalid) throw new TypeError(`${JSON.stringify(invalid[0])} needs a name without "=", and can hold no NUL`);
  return { limits, env: Object.entries({ ...DEFAULT_ENV, ...env }), agent };
}

export class Session implements api.Shell {
  readonly draft: api.Draft | undefined;
  private readonly machine: Machine;
  private readonly differences: Changes;
  private readonly requests = new Queue();
  private readonly handlers = new Map<string, api.CommandHandler>();
  private readonly commands = new Map<number, RunningCommand>();
  /** The requests and jobs of the present guest, by its numbers for them. */
  private readonly works = new Map<number, Request>();
  /** The last replies of the jobs that an earlier guest took with it. */
  private readonly lost = new Map<string, Promise<AnyReply>>();
  /** It gets the output of background jobs too, even after it has ended. */
  private latest: Request | undefined;
  private isPumping = false;
  /** Counts what has been sent that may let a process run. */
  private nudges = 0;
  private cancelSleep: (() => void) | undefined;

  private readonly sender: Sender = {
    send: (message) => this.send(message),
    nudge: () => this.nudge(),
    abort: (work) => {
      this.machine.insist(PATIENCE_MS);
      this.send(messages.abort(work));
    },
  };

  private constructor(
    private readonly platform: Platform,
    engine: Engine,
    private readonly config: Config,
    { snapshot, files = {}, mounts = [], onChange }: api.ShellOptions,
  ) {
    this.draft = engine.draft;
    this.differences = new Changes(this, files, mounts.map(pointOf));
    this.machine = new Machine(
      platform,
      engine,
      checkMounts([...mounts, ...engine.libraries]),
      config,
      snapshot ? [new Uint8Array(snapshot)] : [],
      {
        output: (work, bytes, stream) => (this.works.get(work) ?? this.latest)?.print(bytes, stream),
        fault: (fault) => this.mourn(fault),
        changed: () => onChange?.(),
        wake: () => this.nudge(),
      },
    );
  }

  static async create(platform: Platform, options: api.ShellOptions): Promise<api.Shell> {
    const config = configure(options);
    const hasRealFolder = options.mounts?.some((mount) => typeof mount === "string");
    const engine =
      hasRealFolder || NATIVE_OPTIONS.some((name) => options[name]?.length)
        ? platform.nativeEngine(options, config.limits)
        : await wasmEngine(platform, options, config.limits);
    const session = new Session(platform, engine, config, options);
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

  run(script: string, options?: api.RunOptions & api.NoJobOptions): Promise<api.Reply>;
  run(script: string, options: api.RunOptions & api.JobOptions): Promise<AnyReply>;
  run(script: string, options: api.RunOptions & api.JobOptions = {}): Promise<AnyReply> {
    if (options.aside ?? this.isCalledByCommand) return this.attend(this.perform(script, { ...options, aside: true }));
    return this.attend(this.requests.add(() => this.perform(script, options)));
  }

  follow(job: string, options: api.FollowOptions = {}): Promise<AnyReply> {
    return this.attend(this.visit(job, options));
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

  changes(files?: api.ShellOptions["files"]): Promise<api.Change[]> {
    return this.differences.list(files);
  }

  diff(files?: api.ShellOptions["files"]): Promise<string> {
    return this.differences.diff(files);
  }

  interrupt(): void {
    if (!this.foreground) return;
    this.machine.insist(PATIENCE_MS);
    this.foreground.interrupt();
  }

  complete(line: string, cwd?: string): Promise<api.Completion> {
    return this.call(messages.complete(line, cwd), "completion");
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
    if (!this.foreground) this.machine.insist(BACKGROUND_PATIENCE_MS);
    return this.attend(this.machine.call(message, kind, path));
  }

  /** Keeps the process running for a caller who waits. A call that cost the guest its life is then looked into. */
  private attend<T>(result: Promise<T>): Promise<T> {
    result.catch(() => this.nudge());
    return result.finally(this.platform.stayAlive());
  }

  private get foreground(): Request | undefined {
    return this.latest?.isAwaited && this.latest.job === undefined ? this.latest : undefined;
  }

  /** Such a request could never have its turn. A browser cannot tell it from any other that comes meanwhile. */
  private get isCalledByCommand(): boolean {
    const { caller } = this.platform;
    return [...this.commands.values()].some((command) => !caller || caller.getStore() === command);
  }

  private async perform(script: string, options: api.RunOptions & api.JobOptions): Promise<AnyReply> {
    if (typeof script !== "string") throw new TypeError("the script must be a string");
    options.signal?.throwIfAborted();
    const submitted = toRequest(script, options, options.timeout ?? this.config.limits.timeout);
    const request = new Request(this.sender, submitted, options);
    if (!this.foreground) this.machine.insist(BACKGROUND_PATIENCE_MS);
    if (!options.aside) this.latest = request;
    request.work = await this.submit(messages.start(submitted, options.budget ?? true));
    this.works.set(request.work, request);
    return this.nextReply(request, options.signal);
  }

  private async visit(job: string, options: api.FollowOptions): Promise<AnyReply> {
    options.signal?.throwIfAborted();
    this.machine.insist(options.kill === undefined ? BACKGROUND_PATIENCE_MS : PATIENCE_MS);
    let request: Request | undefined;
    try {
      request = this.works.get(await this.submit(messages.visit(job, options)));
    } catch (error) {
      if (!this.lost.has(job)) throw error;
    }
    if (request) return this.nextReply(request, options.signal);
    const last = this.lost.get(job) ?? Promise.reject(new Error(`there is no job ${job}`));
    this.lost.delete(job);
    return last;
  }

  /** Gives the number of the work whose reply is then awaited. */
  private async submit(order: Encoded): Promise<number> {
    const news = await this.machine.call(order, "news");
    if (news.kind !== "awaited") throw new Error("the guest gave an answer that does not fit the call");
    return news.work;
  }

  private nextReply(request: Request, signal: AbortSignal | undefined): Promise<AnyReply> {
    const reply = request.nextReply(signal);
    this.nudge();
    return reply;
  }

  /** Has the next guest make the last reply of all that ran in the one that is gone. */
  private mourn(fault: Fault): void {
    this.endCommands();
    for (const request of this.works.values()) {
      const reply = this.machine.call(request.mourn(fault), "news").then((news) => {
        if (news.kind !== "reply") throw fault;
        return news.reply;
      });
      if (request.job !== undefined && !request.isAwaited) this.lost.set(request.job, reply);
      reply.then(
        (last) => request.answer(last),
        (error: unknown) => request.reject(error),
      );
    }
    this.works.clear();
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
      for (const request of this.works.values()) request.reject(error);
    });
  }

  private async pump(): Promise<void> {
    for (;;) {
      const nudges = this.nudges;
      const news = await this.machine.step();
      if (news?.kind === "command") {
        this.takeEvent(news.id, news.event);
      } else if (news?.kind === "reply") {
        this.works.get(news.work)?.answer(news.reply);
        if (news.reply.status !== null) this.works.delete(news.work);
      } else if (news?.kind === "pause" && news.longest !== 0 && nudges === this.nudges) {
        this.isPumping = false;
        if (news.longest !== undefined) {
          this.cancelSleep = this.platform.after(Math.ceil(news.longest), () => this.nudge());
        }
        if (news.input) this.foreground?.supplyInput(news.input);
        return;
      }
    }
  }

  private takeEvent(id: number, event: CommandEvent): void {
    if (event.kind === "started") {
      const command = new RunningCommand((action) => this.send(messages.act(id, action)));
      this.commands.set(id, command);
      const run = () => command.run(this.handlers.get(event.name), event);
      void (this.platform.caller?.run(command, run) ?? run());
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
