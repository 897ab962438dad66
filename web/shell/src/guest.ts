// Runs in the worker: one instance of `tellin.wasm`, and the part of WASI that it uses in a session.

import { concat, toText } from "./postcard.js";
import type { Bytes } from "./postcard.js";
import type { Stream } from "./types.js";

export interface ToGuest {
  message: Bytes;
  /** Comes with the first message. */
  setup?: { module: WebAssembly.Module; saved: Bytes[] };
}

export type FromGuest =
  | { kind: "output"; work: number; stream: Stream; bytes: Bytes }
  | { kind: "response"; encoded: Bytes; storing: Bytes }
  | { kind: "fault"; outOfMemory: boolean; cause: string };

const [STDOUT, STDERR, CHANNEL, STORAGE, AUTHOR] = [1, 2, 3, 4, 5];
const [BAD_DESCRIPTOR, NOT_SUPPORTED] = [8, 58];
const MOST_RANDOM = 65536;
const PANIC = "tellin: internal error";

class Guest {
  private readonly memory: WebAssembly.Memory;
  private readonly serve: () => void;
  private readonly readable: Record<number, Bytes[] | undefined>;
  private written: Record<number, Bytes[] | undefined> = {};
  /** The work whose output the guest is writing. */
  private author = 0;
  private hasPanicked = false;

  constructor(
    module: WebAssembly.Module,
    saved: Bytes[],
    private readonly post: (message: FromGuest) => void,
  ) {
    const calls: Record<string, (...args: number[]) => number> = {
      fd_read: this.read.bind(this),
      fd_write: this.write.bind(this),
      clock_time_get: this.time.bind(this),
      random_get: this.random.bind(this),
    };
    for (const { name } of WebAssembly.Module.imports(module)) calls[name] ??= () => NOT_SUPPORTED;
    const { exports } = new WebAssembly.Instance(module, { wasi_snapshot_preview1: calls });
    this.memory = exports.memory as WebAssembly.Memory;
    this.serve = exports.serve as () => void;
    this.readable = { [STORAGE]: saved.reverse() };
  }

  answer(message: Bytes): FromGuest {
    const length = new DataView(new ArrayBuffer(4));
    length.setUint32(0, message.length, true);
    this.readable[CHANNEL] = [message, new Uint8Array(length.buffer)];
    const [channel, storage]: [Bytes[], Bytes[]] = [[], []];
    this.written = { [CHANNEL]: channel, [STORAGE]: storage };
    try {
      this.serve();
      return { kind: "response", encoded: concat(channel), storing: concat(storage) };
    } catch (error) {
      // A failed allocation is the one thing that aborts the guest without a word.
      const outOfMemory = !this.hasPanicked && /unreachable/i.test(String(error));
      return { kind: "fault", outOfMemory, cause: String(error) };
    }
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
  return ({ message, setup }) => {
    if (setup) guest = new Guest(setup.module, setup.saved, post);
    if (guest) post(guest.answer(message));
  };
}
