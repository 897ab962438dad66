// One run of a command that is written in JavaScript.

import { concat, toText } from "./postcard.js";
import { actions } from "./protocol.js";
import type { Action, CommandEvent } from "./protocol.js";
import type { Command, CommandHandler } from "./types.js";

type Started = Extract<CommandEvent, { kind: "started" }>;

export class RunningCommand {
  private readonly killed = new AbortController();
  /** Results come in the order of the actions. */
  private readonly awaited: ((result: Uint8Array | Error) => void)[] = [];

  constructor(private readonly send: (action: Action) => void) {}

  async run(handler: CommandHandler | undefined, started: Started): Promise<void> {
    let status = 1;
    try {
      if (!handler) throw new Error("it is not registered");
      const result = await handler(this.command(started));
      status = typeof result === "number" ? result & 255 : 0;
    } catch (error) {
      void this.act(
        actions.write("stderr", `${started.name}: ${error instanceof Error ? error.message : String(error)}\n`),
      );
    }
    if (!this.killed.signal.aborted) this.send(actions.exit(status));
  }

  done(result: Uint8Array | Error): void {
    this.awaited.shift()?.(result);
  }

  end(): void {
    this.killed.abort();
    for (const settle of this.awaited.splice(0)) settle(new Error("the command has ended"));
  }

  private command({ args, cwd, env }: Started): Command {
    const split = (pair: string) => [pair.slice(0, pair.indexOf("=")), pair.slice(pair.indexOf("=") + 1)] as const;
    const read = () => this.act(actions.read);
    return {
      args,
      cwd,
      env: Object.fromEntries(env.map(split)),
      signal: this.killed.signal,
      read,
      async readText() {
        const pieces = [];
        for (let piece = await read(); piece.length > 0; piece = await read()) pieces.push(piece);
        return toText(concat(pieces));
      },
      readFile: (path) => this.act(actions.readFile(path)),
      write: (data) => handled(this.act(actions.write("stdout", data)).then(() => undefined)),
      writeError: (data) => handled(this.act(actions.write("stderr", data)).then(() => undefined)),
    };
  }

  private act(action: Action): Promise<Uint8Array> {
    const result = new Promise<Uint8Array>((resolve, reject) => {
      this.killed.signal.throwIfAborted();
      this.awaited.push((result) => (result instanceof Error ? reject(result) : resolve(result)));
      this.send(action);
    });
    return handled(result);
  }
}

/** A write that nobody awaits may fail without taking Node down. */
function handled<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => undefined);
  return promise;
}
