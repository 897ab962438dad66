// Serves the built site on loopback, and finds the browsers.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { preview } from "vite";

export function findProgram(variable: string, names: string[]): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = process.env[variable] ?? names.flatMap((name) => folders.map((at) => join(at, name))).find(existsSync);
  assert.ok(found, `install ${names.join(" or ")}, or set ${variable}`);
  return found;
}

const root = fileURLToPath(new URL("..", import.meta.url));
const server = await preview({ root, logLevel: "silent", preview: { host: "127.0.0.1", port: 0 } });
export const address = server.resolvedUrls?.local[0] ?? "";
after(() => server.close());
