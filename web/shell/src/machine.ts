// A machine that outlives its workers. After each request the guest stores what changed; if it then traps, runs out
// of memory or stops answering, a new one starts from what was stored.

import type { FromGuest } from "./guest.js";
import { MountServer } from "./mounts.js";
import type { Engine, Guest, Platform } from "./platform.js";
import { flatten } from "./postcard.js";
import type { Bytes, Encoded } from "./postcard.js";
import { messages, readResponse } from "./protocol.js";
import type { Answer, Answers, Config, News } from "./protocol.js";
import { FileError } from "./types.js";
import type { Mount, Stream } from "./types.js";

const STEP_MS = 10;
/** How long a guest may stay inside one step after a signal has come for it. */
export const PATIENCE_MS = 1000;
const [ABORTED, KILLED] = [134, 137];

/** The guest was replaced, and all that ran in it is gone. */
export class Fault extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** Takes turns among asynchronous actions. */
export class Queue {
  private last: Promise<unknown> = Promise.resolve();

  add<T>(action: () => Promise<T>): Promise<T> {
    const result = this.last.then(action);
    this.last = result.catch(() => undefined);
    return result;
  }
}

export interface Listener {
  output(work: number, bytes: Bytes, stream: Stream): void;
  /** The next call starts a new guest. */
  fault(fault: Fault): void;
  changed(): void;
  /** The guest can go on, though it had paused. */
  wake(): void;
}

type Response = Extract<FromGuest, { kind: "response" }>;

export class Machine {
  private worker: Guest | undefined;
  private revision = 0;
  private settle: ((outcome: Response | Error) => void) | undefined;
  private readonly queue = new Queue();
  private readonly registrations = new Map<string, Encoded>();
  /** The step that the guest is in. */
  private stepping: Promise<unknown> | undefined;
  private cancelWatch: (() => void) | undefined;
  private isClosed = false;

  constructor(
    private readonly platform: Platform,
    private readonly engine: Engine,
    private readonly mounts: Mount[],
    private config: Config,
    private saved: Bytes[],
    private readonly listener: Listener,
  ) {}

  /** `path` is what the call is about. */
  call<Kind extends keyof Answers>(message: Encoded, kind: Kind, path = ""): Promise<Answers[Kind]> {
    return this.queue.add(async () => expect((await this.exchange(message)).answer, kind, path));
  }

  snapshot(): Promise<Bytes> {
    return this.queue.add(async () => {
      const { answer, storing } = await this.exchange(messages.save);
      expect(answer, "done");
      return storing;
    });
  }

  async register(name: string, summary: string): Promise<void> {
    const message = messages.register(name, summary);
    await this.call(message, "done");
    this.registrations.set(name, message);
  }

  /** There is no news from a step that cost the guest its life. */
  step(): Promise<News | undefined> {
    return this.queue.add(async () => {
      try {
        const exchange = this.exchange(messages.advance(STEP_MS));
        this.stepping = exchange;
        return expect((await exchange).answer, "news");
      } catch (error) {
        if (error instanceof Fault) return undefined;
        throw error;
      } finally {
        this.stepping = undefined;
      }
    });
  }

  /** Replaces the guest unless it comes out of its present step within `ms`. */
  insist(ms: number): void {
    if (this.engine.recoversItself) return;
    const message = "a command did not stop at the time limit or signal, so its worker was stopped";
    const cancel = this.platform.after(ms, () => {
      if (this.stepping) this.settle?.(new Fault(message, KILLED));
    });
    void this.queue.add(() => Promise.resolve().then(cancel));
  }

  close(): void {
    this.isClosed = true;
    this.settle?.(new Error("the shell is closed"));
    this.dropWorker();
  }

  private dropWorker(): void {
    this.cancelWatch?.();
    this.worker?.terminate();
    this.worker = undefined;
  }

  private async exchange(message: Encoded): Promise<{ answer: Answer; storing: Bytes }> {
    if (this.isClosed) throw new Error("the shell is closed");
    const request = flatten(message);
    if (!this.worker) await this.open();
    const { encoded, storing } = await this.post(request).catch((error: unknown) => {
      this.dropWorker();
      if (error instanceof Fault) this.listener.fault(error);
      throw error;
    });
    const { stored, answer, nextSignalIn, revision } = readResponse(encoded);
    this.cancelWatch?.();
    // A guest that is stuck cannot see its own deadline.
    if (nextSignalIn !== undefined)
      this.cancelWatch = this.platform.after(nextSignalIn, () => this.insist(PATIENCE_MS));
    if (stored !== "Nothing") {
      if (stored === "Snapshot") this.saved = [];
      this.saved.push(storing);
      // The variables are part of the stored state now. Only the budget is still read from the configuration.
      this.config = { ...this.config, env: this.config.env.filter(([name]) => /^(TELLIN|GRFSH)_OUTPUT_/.test(name)) };
    }
    if (stored !== "Nothing" || revision !== this.revision) queueMicrotask(() => this.listener.changed());
    this.revision = revision;
    return { answer, storing };
  }

  private async open(): Promise<void> {
    const mounts = new MountServer(this.platform, this.mounts);
    const worker = this.engine.start(this.saved, (message) => {
      if (this.worker !== worker) return;
      if (message.kind === "mount") void mounts.answer(message.call).then((answer) => worker.answer(answer));
      else if (message.kind !== "program") this.receive(message);
    });
    this.worker = worker;
    const send = async (message: Encoded, path?: string) => {
      const { encoded } = await this.post(flatten(message));
      expect(readResponse(encoded).answer, "done", path);
    };
    try {
      await send(messages.open(this.config, this.saved.length > 0));
      for (const [index, { at, mode = "cow" }] of this.mounts.entries())
        await send(messages.mount(index, at, mode), at);
      if (this.engine.programs.length > 0) await send(messages.install(this.engine.programs));
      for (const registration of this.registrations.values()) await send(registration);
    } catch (error) {
      this.dropWorker();
      // Not a fault, since another worker would fare no better.
      throw error instanceof Fault ? new Error(error.message) : error;
    }
  }

  private post(request: Bytes): Promise<Response> {
    return new Promise((resolve, reject) => {
      this.settle = (outcome) => (outcome instanceof Error ? reject(outcome) : resolve(outcome));
      this.worker?.post(request);
    });
  }

  private receive(message: Exclude<FromGuest, { kind: "mount" | "program" }>): void {
    if (message.kind === "output") {
      this.listener.output(message.work, message.bytes, message.stream);
    } else if (message.kind === "wake") {
      this.listener.wake();
    } else if (message.kind === "response") {
      this.settle?.(message);
    } else if (this.engine.recoversItself) {
      this.settle?.(new Error(message.cause));
      this.close();
    } else if (message.outOfMemory) {
      const most = Math.floor(this.config.limits.memory / 2 ** 20);
      this.settle?.(new Fault(`out of memory (the limit on memory, ${most} MiB; limits.memory raises it)`, KILLED));
    } else {
      this.settle?.(new Fault(`the guest failed: ${message.cause}`, ABORTED));
    }
  }
}

function expect<Kind extends keyof Answers>(answer: Answer, kind: Kind, path = ""): Answers[Kind] {
  if (answer.kind === "fileError") throw new FileError(answer.value[0], path, answer.value[1]);
  if (answer.kind === "failed") throw new Error(answer.value);
  if (answer.kind !== kind) throw new Error("the guest gave an answer that does not fit the call");
  return answer.value as Answers[Kind];
}
