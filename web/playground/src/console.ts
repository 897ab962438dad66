// The conversation on the terminal: it prompts, runs commands, shows their output and gives them the keyboard.

import type { Terminal } from "@xterm/xterm";
import type { InputMode, Reply, Shell } from "tellin";
import { LineEditor } from "./line-editor.js";
import { WORKSPACE, notify, visible } from "./page.js";

const [INTERRUPT, END] = ["\x03", "\x04"];
const [PASTE_START, PASTE_END] = ["\x1b[200~", "\x1b[201~"];
// A paste, an escape sequence, a control character, or a run of text.
const KEYS = /\x1b\[200~.*?\x1b\[201~|\x1b\[[\d;]*[~A-Za-z]|\x1b.|[\x00-\x1f\x7f]|[^\x00-\x1f\x7f]+/gsu;
const MOST_HISTORY = 500;
/** Output that is further ahead of the screen than this is skipped, so that Ctrl-C is seen to work at once. */
const MOST_UNDRAWN = 256 << 10;

export interface Listener {
  started(script: string): void;
  finished(reply: Reply): void;
}

export class Console {
  private readonly editor: LineEditor;
  private readonly keys: string[] = [];
  /** Commands to run as if they had been typed. */
  private readonly queued: string[] = [];
  private wake: (() => void) | undefined;
  private running: AbortController | undefined;
  private isPrompting = false;
  private undrawn: Uint8Array[] = [];
  private isDrawing = false;

  constructor(
    private readonly terminal: Terminal,
    private readonly shell: Shell,
    private readonly history: string[],
    public cwd: string,
    private readonly listener: Listener,
  ) {
    this.editor = new LineEditor(terminal, shell, history);
    terminal.write("\x1b[?2004h");
    terminal.onData((data) => {
      for (const key of data.match(KEYS) ?? []) {
        if (key === INTERRUPT && this.running) this.interrupt();
        else this.keys.push(key);
      }
      this.wake?.();
    });
    void this.converse();
  }

  get typed(): string {
    return this.isPrompting ? this.editor.text : "";
  }

  enter(commands: string[]): void {
    this.queued.push(...commands);
    this.terminal.scrollToBottom();
    this.wake?.();
  }

  interrupt(): void {
    this.keys.length = this.queued.length = 0;
    this.undrawn = this.undrawn.slice(-1);
    this.print(new TextEncoder().encode("^C\n"));
    this.running?.abort();
    this.wake?.();
  }

  private async converse(): Promise<never> {
    for (;;) await this.takeTurn().catch(notify);
  }

  private async takeTurn(): Promise<void> {
    const script = await this.readCommand();
    if (script.trim() === "") return;
    if (this.history.at(-1) !== script) this.history.push(script);
    this.history.splice(0, this.history.length - MOST_HISTORY);
    const controller = (this.running = new AbortController());
    this.listener.started(script);
    try {
      const reply = await this.shell.run(script, {
        timeout: 0,
        signal: controller.signal,
        terminal: { columns: this.terminal.cols, rows: this.terminal.rows },
        stdin: (mode) => this.readInput(mode, controller.signal),
        onOutput: (bytes) => this.print(bytes),
      });
      this.cwd = reply.cwd;
      this.listener.finished(reply);
    } finally {
      this.running = undefined;
      controller.abort();
      this.wake?.();
    }
  }

  private async readCommand(): Promise<string> {
    do await this.flushed();
    while (this.isDrawing);
    if (this.terminal.buffer.active.cursorX > 0) this.terminal.write("\r\n");
    const place = this.cwd.startsWith(WORKSPACE) ? this.cwd.slice(1) : this.cwd;
    const prompt = `\x1b[0m\x1b[32m${visible(place).replaceAll("\n", " ")}\x1b[90m $\x1b[0m `;
    // A demo's commands follow each other at once, and are easier to read apart.
    if (this.queued.length > 0) this.terminal.write("\r\n");
    this.editor.begin(prompt);
    this.isPrompting = true;
    let script: string | undefined;
    while (script === undefined) {
      const key = this.keys.shift();
      if (key === INTERRUPT) {
        this.editor.leave("^C");
        this.editor.begin(prompt);
      } else if (key?.startsWith(PASTE_START)) {
        this.editor.insert(pasted(key));
        this.editor.draw();
      } else if (key !== undefined) {
        script = await this.editor.press(key);
      } else if ((script = this.queued.shift()) !== undefined) {
        this.editor.erase();
        this.editor.begin(prompt, script);
      } else {
        await this.nextEvent();
      }
    }
    this.isPrompting = false;
    this.editor.leave();
    return script;
  }

  /** What a terminal's line discipline does. Once `ended` is aborted, keys are left for the prompt. */
  private async readInput({ echo, lines }: InputMode, ended: AbortSignal): Promise<string | undefined> {
    const show = (text: string) => echo && this.print(new TextEncoder().encode(text));
    let line = "";
    while (!ended.aborted) {
      const key = this.keys.shift();
      if (key === undefined) {
        await this.nextEvent();
      } else if (key === END) {
        return line || undefined;
      } else if (key === "\x7f" && lines) {
        if (line) show("\b \b");
        line = line.replace(/.$/su, "");
      } else {
        const text = key === "\r" ? "\n" : key.startsWith(PASTE_START) ? pasted(key) : key;
        show(visible(text));
        line += text;
        if (!lines || line.endsWith("\n")) return line;
      }
    }
    return undefined;
  }

  private nextEvent(): Promise<void> {
    return new Promise((resolve) => (this.wake = resolve));
  }

  private flushed(): Promise<void> {
    return new Promise((resolve) => this.terminal.write("", resolve));
  }

  private print(bytes: Uint8Array): void {
    this.undrawn.push(bytes);
    if (this.isDrawing) return;
    this.isDrawing = true;
    void this.drawOutput();
  }

  private async drawOutput(): Promise<void> {
    while (this.undrawn.length > 0) {
      let size = 0;
      const pieces = this.undrawn.splice(0);
      const skipped = pieces.findLastIndex((piece) => (size += piece.length) > MOST_UNDRAWN);
      // A background job is writing, and the prompt has to move below it.
      const isPrompting = this.isPrompting;
      if (isPrompting) this.editor.erase();
      if (skipped > 0) this.terminal.write("\r\n\x1b[90m[output came too fast to show it all]\x1b[0m\r\n");
      for (const piece of pieces.slice(Math.max(skipped, 0))) this.terminal.write(piece);
      if (isPrompting) {
        if (pieces.at(-1)?.at(-1) !== "\n".charCodeAt(0)) this.terminal.write("\r\n");
        this.editor.draw();
      }
      await this.flushed();
    }
    this.isDrawing = false;
  }
}

function pasted(key: string): string {
  return key.slice(PASTE_START.length, -PASTE_END.length).replace(/\r\n?/g, "\n");
}
