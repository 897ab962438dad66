// Guests that are `tellin.wasm` in a worker.

import { librarySource } from "./library.js";
import { loadModule } from "./module.js";
import type { Engine, Platform } from "./platform.js";
import { ProgramRunner } from "./programs.js";
import type { Limits, ShellOptions } from "./types.js";
import { CANNOT_WAIT, canWait, startWaitingWorker } from "./waiting.js";

export async function wasmEngine(platform: Platform, options: ShellOptions, limits: Limits): Promise<Engine> {
  const { mounts = [], programs = {}, worker: script } = options;
  if (mounts.length > 0 && !canWait) throw new Error(`a mount ${CANNOT_WAIT}`);
  const module = await loadModule(platform, limits.memory, options);
  const libraries = new Map(Object.values(programs).flatMap(({ libraries = {} }) => Object.entries(libraries)));
  const waits = canWait && mounts.length + Object.keys(programs).length > 0;
  return {
    recoversItself: false,
    programs: Object.keys(programs),
    libraries: canWait
      ? [...libraries].map(([at, place]) => ({ at, source: librarySource(platform, place), mode: "ro" }))
      : [],
    start(saved, onMessage) {
      const runner = new ProgramRunner(platform, Object.values(programs), limits.memory, script);
      const worker = startWaitingWorker(platform, script, waits, (message) => {
        if (message.kind === "program") void runner.answer(message.encoded).then(worker.answer);
        else onMessage(message);
      });
      worker.post({ kind: "setup", module, saved, waiting: worker.waiting });
      return {
        post: (message) => worker.post({ kind: "message", message }),
        answer: worker.answer,
        terminate() {
          worker.terminate();
          runner.endAll();
        },
      };
    },
  };
}
