// One request: its deadline, its input, and the output that a hard stop must not lose.

import type { Fault, Machine } from "./machine.js";
import type { Platform } from "./platform.js";
import { toBytes, toText } from "./postcard.js";
import type { Encoded } from "./postcard.js";
import { SIGNALS, messages } from "./protocol.js";
import type { InputMode, Reply, RunOptions, Stream } from "./types.js";

const TIMED_OUT = 124;
/** Between the first signal and `KILL`. */
const GRACE_MS = 2000;
/** How long a guest may stay inside one step after a signal has come for it. */
export const PATIENCE_MS = 1000;
/** How much output is kept for the reply to a hard stop. */
const MOST_KEPT = 8 << 20;

export class Request {
  private readonly started = performance.now();
  private readonly kept: [Stream, Uint8Array][] = [];
  private printed = 0;
  private cancelTimer: (() => void) | undefined;
  private isStopping = false;
  private isReading = false;
  private isOver = false;
  /** In place of the shell's own. */
  private status: number | undefined;
  /** The first that one of the caller's functions threw. */
  private failure: { error: unknown } | undefined;
  private readonly interrupt = () => this.stop(SIGNALS.INT, 128 + SIGNALS.INT);

  constructor(
    private readonly platform: Platform,
    private readonly machine: Machine,
    private readonly send: (message: Encoded) => void,
    readonly options: RunOptions,
  ) {}

  async start(script: string, seconds: number): Promise<void> {
    const { stdin = "", terminal, signal } = this.options;
    const started = this.machine.start(
      messages.start(script, typeof stdin === "function" ? undefined : stdin, terminal),
    );
    if (seconds > 0) this.cancelTimer = this.platform.after(seconds * 1e3, () => this.stop(SIGNALS.TERM, TIMED_OUT));
    signal?.addEventListener("abort", this.interrupt);
    await started;
  }

  print(bytes: Uint8Array, stream: Stream): void {
    this.printed += bytes.length;
    if (this.printed <= MOST_KEPT && !this.isOver) this.kept.push([stream, bytes]);
    try {
      this.options.onOutput?.(bytes, stream);
    } catch (error) {
      this.fail(error);
    }
  }

  supplyInput(mode: InputMode): void {
    const { stdin } = this.options;
    if (typeof stdin !== "function" || this.isReading) return;
    this.isReading = true;
    const supply = async () => {
      const data = await stdin(mode);
      this.isReading = false;
      if (this.isOver) return;
      // No bytes would mean the end, so an empty piece only makes the guest ask again.
      if (data?.length === 0) this.supplyInput(mode);
      else this.send(messages.feed(data ?? ""));
    };
    supply().catch((error: unknown) => this.fail(error));
  }

  /** Gives the new guest an empty request with this one's output, so that it can make the reply. */
  async recover(fault: Fault): Promise<void> {
    this.status ??= fault.status;
    const kept = this.kept.splice(0);
    const lost = this.printed > MOST_KEPT ? `, and the output after the first ${MOST_KEPT >> 20} MiB is lost` : "";
    const notice = toBytes(
      `tellin: ${fault.message}; files and variables are as the last finished request left them${lost}\n`,
    );
    this.printed = MOST_KEPT;
    this.print(notice, "stderr");
    await this.machine.start(messages.start("", "", this.options.terminal));
    for (const [stream, bytes] of [...kept, ["stderr", notice] as const]) {
      await this.machine.call(messages.replay(stream, bytes), "done");
    }
  }

  async reply(status: number): Promise<Reply> {
    this.end();
    const json = await this.machine.call(
      messages.reply(this.status ?? status, performance.now() - this.started),
      "bytes",
    );
    if (this.failure) throw this.failure.error;
    return JSON.parse(toText(json)) as Reply;
  }

  end(): void {
    this.isOver = true;
    this.kept.length = 0;
    this.cancelTimer?.();
    this.options.signal?.removeEventListener("abort", this.interrupt);
  }

  private fail(error: unknown): void {
    this.failure ??= { error };
    this.interrupt();
  }

  private stop(signal: number, status: number): void {
    if (this.isStopping || this.isOver) return;
    [this.isStopping, this.status] = [true, status];
    this.cancelTimer?.();
    this.cancelTimer = this.platform.after(GRACE_MS, () => this.signal(SIGNALS.KILL));
    this.signal(signal);
  }

  private signal(signal: number): void {
    this.machine.insist(PATIENCE_MS);
    this.send(messages.signal(signal));
  }
}
