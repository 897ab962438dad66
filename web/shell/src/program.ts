// Runs in a worker of its own: one instance of a WASI program. It hands each call on, and knows nothing of its meaning.

import type { FromGuest } from "./guest.js";
import { Reader, flatten } from "./postcard.js";
import type { Bytes } from "./postcard.js";
import type { Waiter } from "./waiting.js";
import * as wire from "./wire.generated.js";

class BadAddress extends Error {}

function faultOf(error: unknown): wire.Fault {
  const cause = error instanceof Error ? error.message : String(error);
  if (error instanceof BadAddress)
    return { tag: "Strayed", value: "it passed an address outside its memory to a call" };
  if (/stack|recursion|out of bounds/i.test(cause)) {
    return { tag: "Strayed", value: "it reached outside its memory, or overflowed its stack" };
  }
  return { tag: "Aborted", value: `it aborted (wasm trap: ${cause})` };
}

export class Program {
  private memory: WebAssembly.Memory | undefined;

  constructor(
    private readonly waiter: Waiter,
    private readonly post: (message: FromGuest) => void,
  ) {}

  async run(module: WebAssembly.Module): Promise<void> {
    const imports: Record<string, Record<string, () => unknown>> = {};
    for (const [index, [from, name]] of wire.IMPORTS.entries()) {
      const call = (...args: (number | bigint)[]) =>
        this.ask({ tag: "Called", import: index, args: args.map((arg) => BigInt.asUintN(64, BigInt(arg))) });
      (imports[from] ??= {})[name] = this.waiter.suspending(call);
    }
    let exports: WebAssembly.Exports;
    try {
      ({ exports } = await WebAssembly.instantiate(module, imports));
    } catch (error) {
      this.report({ tag: "Failed", value: { tag: "Unstartable", value: (error as Error).message } });
      return;
    }
    try {
      this.memory = exports.memory as WebAssembly.Memory;
      await this.waiter.promising(exports._start as () => void)();
      this.report({ tag: "Returned" });
    } catch (error) {
      this.report({ tag: "Failed", value: faultOf(error) });
    }
  }

  private report(report: wire.Report): void {
    this.post({ kind: "program", encoded: flatten(wire.writeReport(report)) });
  }

  /** Serves the machine its memory until that has an errno. */
  private ask(report: wire.Report): number | Promise<number> {
    this.report(report);
    return this.waiter.afterAnswer((encoded) => {
      const { stores, step } = wire.readProgramOrder(new Reader(encoded));
      for (const store of stores) this.store(store);
      if (step.tag === "Return") return step.value;
      if (step.tag !== "Read") throw new Error("the machine did not answer its call");
      return this.ask({ tag: "Bytes", value: this.span(step.at, step.len) });
    }) as number | Promise<number>;
  }

  private store(store: wire.Store): void {
    if (store.tag === "Bytes") {
      this.span(store.at, store.bytes.length).set(store.bytes);
      return;
    }
    const word = new DataView(this.span(store.at, 4).buffer, store.at, 4);
    word.setUint32(0, word.getUint32(0, true) | store.bits, true);
  }

  private span(at: number, length: number): Bytes {
    if (!this.memory || at + length > this.memory.buffer.byteLength) throw new BadAddress();
    return new Uint8Array(this.memory.buffer, at, length);
  }
}
