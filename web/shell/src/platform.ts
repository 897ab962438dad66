// What differs between Node and the browser.

import type { FromGuest, ToGuest } from "./guest.js";
import type { Bytes } from "./postcard.js";
import type { ShellOptions } from "./types.js";

export interface GuestWorker {
  post(request: ToGuest): void;
  terminate(): void;
}

export interface Platform {
  readWasm(onProgress: ShellOptions["onProgress"]): Promise<Bytes>;
  /** Neither the worker nor a timer from `after` keeps the process running. */
  startWorker(onMessage: (message: FromGuest) => void): GuestWorker;
  /** Returns a function that cancels it. */
  after(ms: number, action: () => void): () => void;
  /** Keeps the process running until the returned function is called. */
  stayAlive(): () => void;
}

/** A timer that is set for longer fires at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;
