// Does with the WASI programs as a guest orders. Each process has a worker, since nothing else can stop a busy one.

import { loadModule } from "./module.js";
import type { Platform } from "./platform.js";
import { Reader, flatten } from "./postcard.js";
import type { Bytes } from "./postcard.js";
import type { Program, ShellOptions } from "./types.js";
import { startWaitingWorker } from "./waiting.js";
import type { WaitingWorker } from "./waiting.js";
import * as wire from "./wire.generated.js";

/** How long the whole machine waits for a program that computes, or is still being fetched. */
const TURN_MS = 5;
/** Each may have as much memory as the machine. */
const MOST_AT_ONCE = 16;

const encode = (report: wire.Report) => flatten(wire.writeReport(report));
export const refusal = (value: string) => encode({ tag: "Failed", value: { tag: "Unstartable", value } });

async function loadProgram(platform: Platform, memory: number, { wasm }: Program): Promise<WebAssembly.Module> {
  const module = await loadModule(platform, memory, { wasm });
  const exported = WebAssembly.Module.exports(module).map(({ name }) => name);
  const missing = ["_start", "memory"].find((name) => !exported.includes(name));
  if (missing) throw new Error(`it is no WASI command: it exports no ${missing}`);
  return module;
}

class Process {
  private worker: WaitingWorker | undefined;
  /** It has yet to be passed on. */
  private report: Bytes | undefined;
  private wake: (() => void) | undefined;
  /** Its memory can be reached only during a call, so these wait for the next. */
  private stores: wire.Store[] = [];
  private hasEnded = false;

  constructor(private readonly platform: Platform) {}

  async start(module: Promise<WebAssembly.Module>, script: ShellOptions["worker"]): Promise<void> {
    try {
      const loaded = await module;
      if (this.hasEnded) return;
      this.worker = startWaitingWorker(this.platform, script, true, (message) => {
        if (message.kind === "program") this.hear(message.encoded);
        else if (message.kind === "fault")
          this.hear(encode({ tag: "Failed", value: { tag: "Aborted", value: message.cause } }));
      });
      this.worker.post({ kind: "program", module: loaded, waiting: this.worker.waiting });
    } catch (error) {
      this.hear(refusal(error instanceof Error ? error.message : String(error)));
    }
  }

  async obey({ process, stores, step }: wire.ProgramOrder): Promise<Bytes> {
    this.stores.push(...stores);
    if (step.tag === "Return" || step.tag === "Read") {
      this.worker?.answer(flatten(wire.writeProgramOrder({ process, stores: this.stores.splice(0), step })));
    }
    if (!this.report) {
      // A read is answered at once, and the guest expects nothing else.
      const cancel = step.tag === "Read" ? undefined : this.platform.after(TURN_MS, () => this.wake?.());
      await new Promise<void>((resolve) => (this.wake = resolve));
      cancel?.();
    }
    const report = this.report ?? encode({ tag: "Paused" });
    this.report = undefined;
    return report;
  }

  end(): void {
    this.hasEnded = true;
    this.worker?.terminate();
  }

  private hear(report: Bytes): void {
    this.report = report;
    this.wake?.();
  }
}

export class ProgramRunner {
  private readonly processes = new Map<number, Process>();

  constructor(
    private readonly platform: Platform,
    private readonly programs: Program[],
    private readonly memory: number,
    private readonly script: ShellOptions["worker"],
  ) {}

  async answer(encoded: Bytes): Promise<Bytes> {
    const order = wire.readProgramOrder(new Reader(encoded));
    const { process: id, step } = order;
    if (step.tag === "End" || step.tag === "Start") {
      this.processes.get(id)?.end();
      this.processes.delete(id);
    }
    if (step.tag === "End") return encode({ tag: "Ended", refusal: undefined });
    if (step.tag === "Start") {
      const program = this.programs[step.module];
      if (!program) return refusal("no such program is installed");
      if (this.processes.size >= MOST_AT_ONCE) return refusal(`at most ${MOST_AT_ONCE} programs can run at once`);
      const process = new Process(this.platform);
      this.processes.set(id, process);
      void process.start(loadProgram(this.platform, this.memory, program), this.script);
    }
    return (await this.processes.get(id)?.obey(order)) ?? refusal("it was never started");
  }

  endAll(): void {
    for (const process of this.processes.values()) process.end();
  }
}
