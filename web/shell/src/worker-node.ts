import { parentPort } from "node:worker_threads";
import { host } from "./guest.js";

parentPort?.on(
  "message",
  host((message) => parentPort?.postMessage(message)),
);
