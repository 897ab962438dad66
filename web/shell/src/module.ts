// Loads a module once, and compiles it once for each limit on memory.

import type { Platform } from "./platform.js";
import { Reader, bytes, flatten, unsigned } from "./postcard.js";
import type { Bytes } from "./postcard.js";
import type { ShellOptions } from "./types.js";

const PAGE = 65536;
const MOST_PAGES = 65536;
const HEADER = 8;
const MEMORY_SECTION = 5;

const sources = new Map<unknown, { bytes: Promise<Bytes>; compiled: Map<number, Promise<WebAssembly.Module>> }>();

/** JavaScript cannot limit a memory that a module defines itself, so the limit is written into the definition. */
function withMaximum(wasm: Bytes, pages: number): Bytes {
  const reader = new Reader(wasm);
  for (let start = HEADER; start < wasm.length;) {
    reader.offset = start;
    const [section, size] = [reader.unsigned(), reader.unsigned()];
    const end = reader.offset + size;
    if (section === MEMORY_SECTION) {
      const [count, , least] = [reader.unsigned(), reader.unsigned(), reader.unsigned()];
      if (pages < least) throw new RangeError(`limits.memory must be at least ${least * PAGE}`);
      const hasMaximum = 1;
      const definition = flatten([count, hasMaximum, unsigned(least), unsigned(pages)]);
      return flatten([wasm.subarray(0, start), section, bytes(definition), wasm.subarray(end)]);
    }
    start = end;
  }
  throw new Error("it is no WebAssembly module with a memory of its own");
}

export async function loadModule(
  platform: Platform,
  memory: number,
  { wasm: given, onProgress }: ShellOptions,
): Promise<WebAssembly.Module> {
  const key = given instanceof URL ? given.href : given;
  const source = sources.get(key) ?? {
    bytes: given instanceof Uint8Array ? Promise.resolve(new Uint8Array(given)) : platform.readFile(given, onProgress),
    compiled: new Map<number, Promise<WebAssembly.Module>>(),
  };
  sources.set(key, source);
  source.bytes.catch(() => sources.delete(key));
  const [wasm, pages] = [await source.bytes, Math.min(Math.floor(memory / PAGE), MOST_PAGES)];
  const module = source.compiled.get(pages) ?? WebAssembly.compile(withMaximum(wasm, pages));
  source.compiled.set(pages, module);
  return module;
}
