// Runs in the worker: one instance of `tellin.wasm`, and the part of WASI that it uses in a session.

import { concat, framed, toText } from "./postcard.js";
import type { Bytes } from "./postcard.js";
import { Program } from "./program.js";
import { refusal } from "./programs.js";
import type { Stream } from "./types.js";
import { CANNOT_WAIT, Waiter } from "./waiting.js";
import type { Waiting } from "./waiting.js";

export type ToGuest =
  | { kind: "setup"; module: WebAssembly.Module; saved: Bytes[]; waiting: Waiting }
  | { kind: "program"; module: WebAssembly.Module; waiting: Waiting }
  | { kind: "message"; message: Bytes }
  | { kind: "answer"; bytes: Bytes };

export type FromGuest =
  | { kind: "output"; work: number; stream: Stream; bytes: Bytes }
  | { kind: "mount"; call: Bytes }
  | { kind: "wake" }
  /** A guest's order about a program, or a program's report. */
  | { kind: "program"; encoded: Bytes }
  | { kind: "response"; encoded: Bytes; storing: Bytes }
  | { kind: "fault"; outOfMemory: boolean; cause: string };

const [STDOUT, STDERR, CHANNEL, STORAGE, AUTHOR, PROGRAMS] = [1, 2, 3, 4, 5, 6];
const [BAD_DESCRIPTOR, NOT_SUPPORTED] = [8, 58];
const MOST_RANDOM = 65536;
const PANIC = "tellin: internal error";

class Guest {
  private readonly memory: WebAssembly.Memory;
  private readonly serve: () => unknown;
  private readonly readable: Record<number, Bytes[] | undefined>;
  private written: Record<number, Bytes[] | undefined> = {};
  /** The work whose output the guest is writing. */
  private author = 0;
  private hasPanicked = false;

  constructor(
    module: WebAssembly.Module,
    saved: Bytes[],
    private readonly waiter: Waiter,
    private readonly post: (message: FromGuest) => void,
  ) {
    const calls: Record<string, (...args: number[]) => unknown> = {
      fd_read: this.read.bind(this),
      fd_write: this.write.bind(this),
      clock_time_get: this.time.bind(this),
      random_get: this.random.bind(this),
      sched_yield: waiter.suspending(() => this.ask()),
    };
    for (const { name } of WebAssembly.Module.imports(module)) calls[name] ??= () => NOT_SUPPORTED;
    const { exports } = new WebAssembly.Instance(module, { wasi_snapshot_preview1: calls });
    this.memory = exports.memory as WebAssembly.Memory;
    this.serve = waiter.promising(exports.serve as () => void);
    this.readable = { [STORAGE]: saved.reverse() };
  }

  async answer(message: Bytes): Promise<FromGuest> {
    this.offer(message);
    const [channel, storage]: [Bytes[], Bytes[]] = [[], []];
    this.written = { [CHANNEL]: channel, [STORAGE]: storage, [PROGRAMS]: [] };
    try {
      await this.serve();
      return { kind: "response", encoded: concat(channel), storing: concat(storage) };
    } catch (error) {
      // A failed allocation is the one thing that aborts the guest without a word.
      const outOfMemory = !this.hasPanicked && /unreachable/i.test(String(error));
      return { kind: "fault", outOfMemory, cause: String(error) };
    }
  }

  private offer(message: Bytes): void {
    this.readable[CHANNEL] = framed(message).reverse();
  }

  private ask(): number | Promise<number> {
    const [order, call] = [PROGRAMS, CHANNEL].map((fd) => concat(this.written[fd]?.splice(0) ?? [])) as [Bytes, Bytes];
    const accept = (answer: Bytes) => {
      this.offer(answer);
      return 0;
    };
    if (this.waiter.waiting === "none") return accept(refusal(`it ${CANNOT_WAIT}`));
    this.post(order.length > 0 ? { kind: "program", encoded: order } : { kind: "mount", call });
    return this.waiter.afterAnswer(accept);
  }

  /** Addresses above 2 GiB arrive as negative numbers. */
  private view(address: number): DataView {
    return new DataView(this.memory.buffer, address >>> 0);
  }

  /** The guest always passes one buffer. */
  private buffer(vector: number): Bytes {
    const view = this.view(vector);
    return new Uint8Array(this.memory.buffer, view.getUint32(0, true), view.getUint32(4, true));
  }

  private read(fd: number, vector: number, _count: number, result: number): number {
    const pieces = this.readable[fd];
    if (!pieces) return BAD_DESCRIPTOR;
    const [buffer, piece] = [this.buffer(vector), pieces.pop() ?? new Uint8Array()];
    buffer.set(piece.subarray(0, buffer.length));
    if (piece.length > buffer.length) pieces.push(piece.subarray(buffer.length));
    this.view(result).setUint32(0, Math.min(piece.length, buffer.length), true);
    return 0;
  }

  private write(fd: number, vector: number, _count: number, result: number): number {
    const bytes = this.buffer(vector).slice();
    this.view(result).setUint32(0, bytes.length, true);
    if (fd === AUTHOR) {
      this.author = new DataView(bytes.buffer).getUint32(0, true);
      return 0;
    }
    if (fd !== STDOUT && fd !== STDERR) return this.written[fd]?.push(bytes) ? 0 : BAD_DESCRIPTOR;
    this.hasPanicked = fd === STDERR && toText(bytes.subarray(0, PANIC.length)) === PANIC;
    // At once, since the guest may never return from this call.
    this.post({ kind: "output", work: this.author, stream: fd === STDOUT ? "stdout" : "stderr", bytes });
    return 0;
  }

  private time(clock: number, _precision: number, result: number): number {
    const nanoseconds = clock === 0 ? BigInt(Date.now()) * 1_000_000n : BigInt(Math.round(performance.now() * 1e6));
    this.view(result).setBigUint64(0, nanoseconds, true);
    return 0;
  }

  private random(address: number, length: number): number {
    const buffer = new Uint8Array(this.memory.buffer, address >>> 0, length);
    for (let start = 0; start < length; start += MOST_RANDOM) {
      crypto.getRandomValues(buffer.subarray(start, start + MOST_RANDOM));
    }
    return 0;
  }
}

/** Returns the worker's message handler. */
export function host(post: (message: FromGuest) => void): (request: ToGuest) => void {
  let guest: Guest | undefined;
  let waiter: Waiter | undefined;
  return (request) => {
    if (request.kind === "setup") {
      waiter = new Waiter(request.waiting);
      guest = new Guest(request.module, request.saved, waiter, post);
    } else if (request.kind === "program") {
      waiter = new Waiter(request.waiting);
      void new Program(waiter, post).run(request.module);
    } else if (request.kind === "answer") {
      waiter?.resume(request.bytes);
    } else {
      void guest?.answer(request.message).then(post);
    }
  };
}
