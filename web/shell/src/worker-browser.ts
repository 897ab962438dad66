import { host } from "./guest.js";
import type { ToGuest } from "./guest.js";

const handle = host((message) => postMessage(message));
addEventListener("message", (event: MessageEvent<ToGuest>) => handle(event.data));
