// What differs between Node and the browser.

import type { FromGuest, ToGuest } from "./guest.js";
import type { Bytes } from "./postcard.js";
import type { Draft, Limits, Mount, ShellOptions } from "./types.js";

/** What answers the machine's messages: `tellin.wasm` in a worker, or the `tellin` command. */
export interface Guest {
  post(message: Bytes): void;
  /** Gives it what it has stopped to ask for. */
  answer(bytes: Bytes): void;
  terminate(): void;
}

export interface Engine {
  /** `saved` is a snapshot and the checkpoints after it, or nothing. */
  start(saved: Bytes[], onMessage: (message: FromGuest) => void): Guest;
  /** Its guests stop runaway scripts themselves, and none can follow one that has gone. */
  recoversItself: boolean;
  /** The names of the WASI programs that it runs itself, in the order of their numbers. */
  programs: string[];
  libraries: Mount[];
  draft?: Draft;
}

export interface GuestWorker {
  post(request: ToGuest): void;
  terminate(): void;
}

export interface Platform {
  /** Without a place, it reads `tellin.wasm`. */
  readFile(place: string | URL | undefined, onProgress: ShellOptions["onProgress"]): Promise<Bytes>;
  /** Neither the worker nor a timer from `after` keeps the process running. */
  startWorker(script: ShellOptions["worker"], onMessage: (message: FromGuest) => void): GuestWorker;
  nativeEngine(options: ShellOptions, limits: Limits): Engine;
  /** Where the platform can tell, it knows for which command the present code is running. */
  caller?: { run<T>(command: object, handler: () => T): T; getStore(): object | undefined };
  /** Returns a function that cancels it. */
  after(ms: number, action: () => void): () => void;
  /** Keeps the process running until the returned function is called. */
  stayAlive(): () => void;
}

/** A timer that is set for longer fires at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;
