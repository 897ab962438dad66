// The conversation on the terminal: it prompts, runs commands, and gives them the keyboard.

import type { Terminal } from "@xterm/xterm";
import type { InputMode, Reply, Shell } from "tellin";
import { LineEditor } from "./line-editor.js";
import { WORKSPACE, notify, visible } from "./page.js";
import { Screen } from "./screen.js";
import { quoted } from "./scripts.js";
import { restoreModes } from "./terminal.js";

const [INTERRUPT, END] = ["\x03", "\x04"];
const [PASTE_START, PASTE_END] = ["\x1b[200~", "\x1b[201~"];
// A paste, an escape sequence, a control character, or a run of text.
const KEYS = /\x1b\[200~.*?\x1b\[201~|\x1b\[[\d;]*[~A-Za-z]|\x1b.|[\x00-\x1f\x7f]|[^\x00-\x1f\x7f]+/gsu;
const MOST_HISTORY = 500;
/** Whatever goes on after this many Ctrl-C in a row is stopped by the next. */
const MOST_IGNORED = 2;

const DIRECTORY_REPORT = 7;
/** With this as its PROMPT_COMMAND, a nested shell says that it is about to prompt, and where it is. */
export const PROMPT_MARK = String.raw`printf '\e]${DIRECTORY_REPORT};%s\a' "$PWD"`;

export interface Listener {
  /** Whether the next command is to run without a terminal. */
  isForAgent(): boolean;
  started(): void;
  finished(reply: Reply, wasForAgent: boolean): void;
}

export class Console {
  cwd = WORKSPACE;
  private readonly editor: LineEditor;
  private readonly screen: Screen;
  private readonly keys: string[] = [];
  /** Commands to run as if they had been typed. */
  private readonly queued: string[] = [];
  /** What was being typed when they came. */
  private setAside = "";
  private wake: (() => void) | undefined;
  private running: AbortController | undefined;
  private interrupts = 0;
  /** That of a nested shell, from its prompt until it is given a line. */
  private nestedCwd: string | undefined;

  constructor(
    private readonly terminal: Terminal,
    private readonly shell: Shell,
    private readonly history: string[],
    private readonly listener: Listener,
  ) {
    this.editor = new LineEditor(terminal, shell, history);
    this.screen = new Screen(terminal);
    terminal.parser.registerOscHandler(DIRECTORY_REPORT, (directory) => Boolean((this.nestedCwd = directory)));
    terminal.onData((data) => {
      for (const key of data.match(KEYS) ?? []) {
        if (key === INTERRUPT && this.running && !this.screen.prompt) this.interrupt();
        else this.keys.push(key);
      }
      this.wake?.();
    });
    void this.converse();
  }

  get typed(): string {
    return this.screen.prompt ? this.editor.text : "";
  }

  enter(commands: string[]): void {
    this.queued.push(...commands);
    this.terminal.scrollToBottom();
    this.wake?.();
  }

  /** Ends the command, whatever it does about Ctrl-C. */
  stop(): void {
    this.abandonTyping();
    this.running?.abort();
  }

  private interrupt(): void {
    if (++this.interrupts > MOST_IGNORED) {
      this.stop();
      return;
    }
    this.abandonTyping();
    this.shell.interrupt();
  }

  private abandonTyping(): void {
    this.keys.length = this.queued.length = 0;
    this.screen.dropBacklog();
    this.screen.print("^C");
    this.wake?.();
  }

  private get size(): { columns: number; rows: number } {
    return { columns: this.terminal.cols, rows: this.terminal.rows };
  }

  private async converse(): Promise<never> {
    await this.greet().catch(notify);
    for (;;) await this.takeTurn().catch(notify);
  }

  /** At a terminal, `set -H` makes the shell take what follows as typed by a person: it keeps a history, and knows `!!`. */
  private async greet(): Promise<void> {
    const entries = this.history.map((command) => `builtin history -s -- ${quoted(command)}\n`).join("");
    const greeting = `set +H\nbuiltin history -c\n${entries}HISTFILE=; set -H`;
    this.cwd = (await this.shell.run(greeting, { terminal: this.size, stdin: () => Promise.resolve(undefined) })).cwd;
  }

  private async takeTurn(): Promise<void> {
    const script = await this.readCommand();
    if (script === undefined || script.trim() === "") return;
    this.remember(script);
    const [controller, isForAgent] = [new AbortController(), this.listener.isForAgent()];
    [this.running, this.interrupts] = [controller, 0];
    this.listener.started();
    try {
      const reply = await this.shell.run(script, {
        timeout: 0,
        signal: controller.signal,
        terminal: isForAgent ? undefined : this.size,
        stdin: (mode) => this.readInput(mode, controller.signal),
        onOutput: (bytes) => this.screen.print(bytes),
      });
      this.cwd = reply.cwd;
      this.listener.finished(reply, isForAgent);
    } finally {
      this.running = this.nestedCwd = undefined;
      controller.abort();
      this.wake?.();
    }
  }

  private remember(script: string): void {
    if (this.history.at(-1) !== script && script.trim() !== "") this.history.push(script);
    this.history.splice(0, this.history.length - MOST_HISTORY);
  }

  private async readCommand(): Promise<string | undefined> {
    await this.screen.settled();
    restoreModes(this.terminal);
    await this.screen.settled();
    if (this.terminal.buffer.active.cursorX > 0) this.terminal.write("\r\n");
    // A demo's commands follow each other at once, and are easier to read apart.
    if (this.queued.length > 0) this.terminal.write("\r\n");
    const place = this.cwd.startsWith(WORKSPACE) ? this.cwd.slice(1) : this.cwd;
    return this.editLine(`\x1b[0m\x1b[32m${visible(place).replaceAll("\n", " ")}\x1b[90m $\x1b[0m `);
  }

  /** For a nested shell, `ended` says when that has gone, and Ctrl-D gives nothing. */
  private async editLine(prompt: string, ended?: AbortSignal): Promise<string | undefined> {
    this.editor.begin(prompt, this.queued.length > 0 ? "" : this.setAside, this.nestedCwd);
    if (this.queued.length === 0) this.setAside = "";
    this.screen.prompt = this.editor;
    let script: string | undefined;
    while (script === undefined && !ended?.aborted) {
      const key = this.keys.shift();
      if (key === INTERRUPT) {
        this.editor.leave("^C");
        this.editor.begin(prompt, "", this.nestedCwd);
      } else if (key === END && ended && this.editor.text === "") {
        break;
      } else if (key?.startsWith(PASTE_START)) {
        this.editor.insert(pasted(key));
        this.editor.draw();
      } else if (key !== undefined) {
        script = await this.editor.press(key);
      } else if ((script = this.queued.shift()) !== undefined) {
        this.setAside ||= this.editor.text;
        this.editor.erase();
        this.editor.begin(prompt, script);
      } else {
        await this.nextEvent();
      }
    }
    this.screen.prompt = undefined;
    this.editor.leave();
    return script;
  }

  /** Once `ended` is aborted, keys are left for the prompt. */
  private async readInput(mode: InputMode, ended: AbortSignal): Promise<string | undefined> {
    this.interrupts = 0;
    await this.screen.settled();
    if (this.nestedCwd === undefined) return this.readKeys(mode, ended);
    const { active } = this.terminal.buffer;
    const prompt = active.getLine(active.baseY + active.cursorY)?.translateToString(false, 0, active.cursorX);
    const script = await this.editLine(prompt ?? "", ended);
    this.nestedCwd = undefined;
    if (script === undefined) return undefined;
    this.remember(script);
    return `${script}\n`;
  }

  /** What a terminal's line discipline does. */
  private async readKeys({ echo, lines }: InputMode, ended: AbortSignal): Promise<string | undefined> {
    const show = (text: string) => echo && this.screen.print(text);
    let line = "";
    while (!ended.aborted) {
      // Ctrl-C drops the line, and whoever reads next may want it otherwise.
      if (this.interrupts > 0) return "";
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
}

function pasted(key: string): string {
  return key.slice(PASTE_START.length, -PASTE_END.length).replace(/\r\n?/g, "\n");
}
