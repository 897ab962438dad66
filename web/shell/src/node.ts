import { AsyncLocalStorage } from "node:async_hooks";
import { readFile } from "node:fs/promises";
import { Worker } from "node:worker_threads";
import { nativeEngine } from "./native.js";
import { locate } from "./node-package.js";
import { LONGEST_TIMER } from "./platform.js";
import type { Platform } from "./platform.js";
import { Session } from "./session.js";
import type * as api from "./types.js";

export * from "./types.js";

const node: Platform = {
  readFile: (place) => readFile(place ?? locate("tellin/tellin.wasm", "the option wasm says where it is")),
  nativeEngine,
  caller: new AsyncLocalStorage<object>(),
  startWorker(script, onMessage) {
    const options = { execArgv: [], env: {}, resourceLimits: { stackSizeMb: 32 } };
    const worker = new Worker(script ?? locate("tellin/worker", "the option worker says where it is"), options);
    worker.on("message", onMessage);
    worker.on("error", (error) => onMessage({ kind: "fault", outOfMemory: false, cause: String(error) }));
    worker.unref();
    return { post: (request) => worker.postMessage(request), terminate: () => void worker.terminate() };
  },
  after(ms, action) {
    const timer = setTimeout(action, Math.min(ms, LONGEST_TIMER)).unref();
    return () => clearTimeout(timer);
  },
  stayAlive() {
    const timer = setInterval(() => undefined, LONGEST_TIMER);
    return () => clearInterval(timer);
  },
};

export type Shell = api.Shell;
export const Shell = {
  create: (options: api.ShellOptions = {}): Promise<Shell> => Session.create(node, options),
};
