import type { FromGuest } from "./guest.js";
import { LONGEST_TIMER } from "./platform.js";
import type { Platform } from "./platform.js";
import { concat } from "./postcard.js";
import { Session } from "./session.js";
import type * as api from "./types.js";

export * from "./types.js";

const browser: Platform = {
  async readFile(place, onProgress) {
    const response = await fetch(place ?? new URL("../tellin.wasm", import.meta.url));
    if (!response.ok || !response.body) {
      throw new Error(
        `${response.url} could not be loaded (${response.status})${place ? "" : "; the option wasm says where it is"}`,
      );
    }
    // The length of a compressed body is not that of what is read from it.
    const total = response.headers.has("content-encoding") ? 0 : Number(response.headers.get("content-length"));
    const reader = response.body.getReader();
    const pieces: Uint8Array[] = [];
    let loaded = 0;
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      pieces.push(piece.value);
      loaded += piece.value.length;
      onProgress?.(loaded, total);
    }
    return concat(pieces);
  },
  startWorker(script, onMessage) {
    // Bundlers look for the second expression as it stands.
    const worker = script
      ? new Worker(script, { type: "module" })
      : new Worker(new URL("./worker-browser.js", import.meta.url), { type: "module" });
    worker.onmessage = (event: MessageEvent<FromGuest>) => onMessage(event.data);
    worker.onerror = ({ message }) => {
      onMessage({
        kind: "fault",
        outOfMemory: false,
        cause: message || "its worker could not be loaded; the option worker says where it is",
      });
    };
    return { post: (request) => worker.postMessage(request), terminate: () => worker.terminate() };
  },
  nativeEngine() {
    throw new Error("real folders and the network can be reached only from Node");
  },
  after(ms, action) {
    const timer = setTimeout(action, Math.min(ms, LONGEST_TIMER));
    return () => clearTimeout(timer);
  },
  stayAlive: () => () => undefined,
};

export type Shell = api.Shell;
export const Shell = {
  create: (options: api.ShellOptions = {}): Promise<Shell> => Session.create(browser, options),
};
