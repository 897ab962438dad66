// One request or job: its caller, its input, and the output that a hard stop must not lose. The guest drives it.

import type { Fault } from "./machine.js";
import { toBytes } from "./postcard.js";
import type { Encoded } from "./postcard.js";
import { messages } from "./protocol.js";
import type { Submitted } from "./protocol.js";
import type { InputMode, JobReply, Reply, RunOptions, Stream } from "./types.js";

/** How much output is kept for the reply to a hard stop. */
const MOST_KEPT = 8 << 20;

export type AnyReply = Reply | JobReply;

/** How a request reaches its guest. */
export interface Sender {
  send(message: Encoded): void;
  abort(work: number): void;
  /** Has it take another step. */
  nudge(): void;
}

interface Caller {
  resolve: (reply: AnyReply) => void;
  reject: (error: unknown) => void;
}

export class Request {
  /** The guest's number for it. */
  work = 0;
  /** Its name, once it has become a job. */
  job: string | undefined;
  private readonly started = performance.now();
  private kept: [Stream, Uint8Array][] = [];
  private printed = 0;
  private caller: Caller | undefined;
  private wasAborted = false;
  private isReading = false;
  private isOver = false;
  /** The first that one of the caller's functions threw. */
  private failure: { error: unknown } | undefined;

  constructor(
    private readonly sender: Sender,
    private readonly submitted: Submitted,
    private readonly options: RunOptions,
  ) {}

  get isAwaited(): boolean {
    return this.caller !== undefined;
  }

  async nextReply(signal: AbortSignal | undefined): Promise<AnyReply> {
    const abort = () => this.abort();
    signal?.addEventListener("abort", abort);
    try {
      const reply = new Promise<AnyReply>((resolve, reject) => (this.caller = { resolve, reject }));
      if (signal?.aborted) abort();
      return await reply;
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }

  answer(reply: AnyReply): void {
    const { caller, failure } = this;
    [this.caller, this.failure, this.kept, this.printed] = [undefined, undefined, [], 0];
    if (reply.status === null) this.job = reply.job;
    else this.isOver = true;
    if (failure) caller?.reject(failure.error);
    else caller?.resolve(reply);
  }

  interrupt(): void {
    this.sender.send(messages.interrupt(this.work));
    this.wasAborted = true;
  }

  reject(error: unknown): void {
    this.caller?.reject(error);
    this.caller = undefined;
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
      if (data?.length === 0) this.sender.nudge();
      else this.sender.send(messages.feed(this.work, data ?? ""));
    };
    supply().catch((error: unknown) => this.fail(error));
  }

  /** What a new guest needs in order to make the last reply. */
  mourn({ message, status }: Fault): Encoded {
    const lost = this.printed > MOST_KEPT ? `, and the output after the first ${MOST_KEPT >> 20} MiB is lost` : "";
    const notice = toBytes(
      `tellin: ${message}; files and variables are as the last finished request left them${lost}\n`,
    );
    this.isOver = true;
    this.print(notice, "stderr");
    const output: [Stream, Uint8Array][] = [...this.kept.splice(0), ["stderr", notice]];
    return messages.mourn(this.submitted, output, status, performance.now() - this.started, this.wasAborted);
  }

  private fail(error: unknown): void {
    this.failure ??= { error };
    this.abort();
  }

  private abort(): void {
    if (this.isOver || !this.isAwaited) return;
    this.wasAborted ||= this.job === undefined;
    this.sender.abort(this.work);
  }
}
