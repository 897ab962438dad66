import { readFile } from "node:fs/promises";
import { Worker } from "node:worker_threads";
import { LONGEST_TIMER } from "./platform.js";
import type { Platform } from "./platform.js";
import { Session } from "./session.js";
import type * as api from "./types.js";

export * from "./types.js";

const node: Platform = {
  readWasm: () => readFile(new URL("../tellin.wasm", import.meta.url)),
  startWorker(onMessage) {
    const options = { execArgv: [], env: {}, resourceLimits: { stackSizeMb: 32 } };
    const worker = new Worker(new URL("./worker-node.js", import.meta.url), options);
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
