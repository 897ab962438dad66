// How WebAssembly in a worker, in the middle of a call, waits for an answer from the main thread.

import type { FromGuest } from "./guest.js";
import type { GuestWorker, Platform } from "./platform.js";
import type { Bytes } from "./postcard.js";
import type { ShellOptions } from "./types.js";

/** The worker blocks on shared memory, or the engine suspends the guest's stack, or the guest never asks. */
export type Waiting = SharedArrayBuffer | "suspension" | "none";

/** JavaScript Promise Integration, which TypeScript does not know yet. */
interface Suspension {
  Suspending: new (call: () => unknown) => () => unknown;
  promising(call: () => void): () => Promise<void>;
}

const suspension = WebAssembly as unknown as Suspension;

/** The buffer starts with whether an answer is there, and its length. */
const [READY, LENGTH, HEADING_BYTES] = [0, 1, 8];
export const LONGEST_ANSWER = 128 << 20;

const headingOf = (shared: SharedArrayBuffer) => new Int32Array(shared, 0, 2);

const canShare = typeof SharedArrayBuffer === "function";
export const canWait = canShare || "Suspending" in WebAssembly;
export const CANNOT_WAIT =
  "needs WebAssembly's JSPI, which this browser lacks, or else a page that is cross-origin isolated";

export interface WaitingWorker extends GuestWorker {
  waiting: Waiting;
  answer: (bytes: Bytes) => void;
}

export function startWaitingWorker(
  platform: Platform,
  script: ShellOptions["worker"],
  waits: boolean,
  onMessage: (message: FromGuest) => void,
): WaitingWorker {
  const worker = platform.startWorker(script, onMessage);
  if (waits && canShare) {
    const shared = new SharedArrayBuffer(HEADING_BYTES, { maxByteLength: HEADING_BYTES + LONGEST_ANSWER });
    return { ...worker, waiting: shared, answer: (bytes) => shareAnswer(shared, bytes) };
  }
  return {
    ...worker,
    waiting: waits ? "suspension" : "none",
    answer: (bytes) => worker.post({ kind: "answer", bytes }),
  };
}

function shareAnswer(shared: SharedArrayBuffer, answer: Bytes): void {
  shared.grow(Math.max(shared.byteLength, HEADING_BYTES + answer.length));
  new Uint8Array(shared, HEADING_BYTES).set(answer);
  Atomics.store(headingOf(shared), LENGTH, answer.length);
  Atomics.store(headingOf(shared), READY, 1);
  Atomics.notify(headingOf(shared), READY);
}

/** In the worker. */
export class Waiter {
  resume: (answer: Bytes) => void = () => undefined;

  constructor(readonly waiting: Waiting) {}

  /** For an import that uses {@link afterAnswer}. */
  suspending(call: () => unknown): () => unknown {
    return this.waiting === "suspension" ? new suspension.Suspending(call) : call;
  }

  /** For the export that leads to such an import. */
  promising(call: () => void): () => unknown {
    return this.waiting === "suspension" ? suspension.promising(call) : call;
  }

  afterAnswer<T>(use: (answer: Bytes) => T): T | Promise<T> {
    if (typeof this.waiting === "string") return new Promise<Bytes>((resolve) => (this.resume = resolve)).then(use);
    const heading = headingOf(this.waiting);
    while (Atomics.exchange(heading, READY, 0) === 0) Atomics.wait(heading, READY, 0);
    return use(new Uint8Array(this.waiting, HEADING_BYTES, Atomics.load(heading, LENGTH)).slice());
  }
}
