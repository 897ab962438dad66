// Edits one command, which may span lines, on an xterm.js terminal.

import type { Terminal } from "@xterm/xterm";
import type { Shell } from "tellin";
import { visible } from "./page.js";

const CONTINUATION = "\x1b[90m>\x1b[0m ";
const MOST_LISTED = 120;
const SEARCH = "\x12";
const TAB = "    ";
const COLOURS = /\x1b\[[\d;]*m/g;
const WIDE =
  /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}]/u;

function commonStart(words: string[]): string {
  let start = words[0] ?? "";
  while (!words.every((word) => word.startsWith(start))) start = start.slice(0, -1);
  return start;
}

export class LineEditor {
  private prompt = "";
  private before = "";
  private after = "";
  private killed = "";
  /** How far below the prompt the cursor was drawn. */
  private row = 0;
  /** The history, then the line being written. */
  private drafts: string[] = [];
  private draft = 0;
  /** Where Tab looks, if not in the shell's directory. */
  private cwd: string | undefined;
  /** What Ctrl-R is looking for. */
  private sought: string | undefined;

  constructor(
    private readonly terminal: Terminal,
    private readonly shell: Shell,
    private readonly history: string[],
  ) {}

  get text(): string {
    return this.before + this.after;
  }

  begin(prompt: string, text = "", cwd?: string): void {
    [this.cwd, this.sought] = [cwd, undefined];
    [this.prompt, this.before, this.after, this.row] = [prompt, text, "", 0];
    this.drafts = [...this.history, ""];
    this.draft = this.history.length;
    this.draw();
  }

  /** Leaves the command on the screen, with the cursor below it. */
  leave(mark = ""): void {
    [this.before, this.after, this.sought] = [this.text, "", undefined];
    this.draw();
    this.terminal.write(`${mark}\r\n`);
    this.row = 0;
  }

  /** Takes the command off the screen until the next `draw`. */
  erase(): void {
    this.terminal.write(`\r${this.row > 0 ? `\x1b[${this.row}A` : ""}\x1b[J`);
    this.row = 0;
  }

  draw(): void {
    const failed = this.text.includes(this.sought ?? "") ? "" : "failed ";
    const prompt = this.sought === undefined ? this.prompt : `(${failed}reverse-i-search)\`${visible(this.sought)}': `;
    const shown = (text: string) => prompt + visible(text).replaceAll("\t", TAB).replaceAll("\n", `\n${CONTINUATION}`);
    const [cursor, end] = [this.position(shown(this.before)), this.position(shown(this.text))];
    const up = end.row > cursor.row ? `\x1b[${end.row - cursor.row}A` : "";
    this.erase();
    // The space moves the cursor on from a row that is exactly full.
    this.terminal.write(`${shown(this.text).replaceAll("\n", " \n")} ${up}\x1b[${cursor.column + 1}G`);
    this.row = cursor.row;
  }

  /** Takes one key, or a run of text. Returns the command once it is whole. */
  async press(key: string): Promise<string | undefined> {
    if (this.search(key)) {
      this.draw();
      return undefined;
    }
    if (key === "\r" && !(await this.shell.isUnfinished(`${this.text}\n`))) return this.text;
    if (key === "\t") await this.complete();
    else if (key === "\r") [this.before, this.after] = [`${this.text}\n`, ""];
    else this.edit(key);
    this.draw();
    return undefined;
  }

  insert(text: string): void {
    this.before += text;
  }

  private edit(key: string): void {
    const back = (pattern: RegExp) => {
      const taken = pattern.exec(this.before)?.[0] ?? "";
      this.before = this.before.slice(0, this.before.length - taken.length);
      return taken;
    };
    const forward = (pattern: RegExp) => {
      const taken = pattern.exec(this.after)?.[0] ?? "";
      this.after = this.after.slice(taken.length);
      return taken;
    };
    const left = (pattern: RegExp) => (this.after = back(pattern) + this.after);
    const right = (pattern: RegExp) => this.insert(forward(pattern));
    const bindings: [keys: string[], action: () => unknown][] = [
      [["\x1b[D", "\x02"], () => left(/.$/su)],
      [["\x1b[C", "\x06"], () => right(/^./su)],
      [["\x1b[1;5D", "\x1b[1;3D", "\x1bb"], () => left(/\S*\s*$/)],
      [["\x1b[1;5C", "\x1b[1;3C", "\x1bf"], () => right(/^\s*\S*/)],
      [["\x1b[H", "\x01"], () => left(/.*$/)],
      [["\x1b[F", "\x05"], () => right(/^.*/)],
      [["\x1b[A", "\x10"], () => this.recall(-1)],
      [["\x1b[B", "\x0e"], () => this.recall(1)],
      [["\x7f", "\b"], () => back(/.$/su)],
      [["\x1b[3~", "\x04"], () => forward(/^./su)],
      [["\x17", "\x1b\x7f"], () => (this.killed = back(/\S*\s*$/))],
      [["\x15"], () => (this.killed = back(/.*$/))],
      [["\x0b"], () => (this.killed = forward(/^.*/))],
      [["\x19"], () => this.insert(this.killed)],
      [["\x0c"], () => this.terminal.write("\x1b[H\x1b[2J")],
    ];
    const binding = bindings.find(([keys]) => keys.includes(key));
    if (binding) binding[1]();
    else if (key >= " ") this.insert(key);
  }

  /** Returns whether the key belongs to a search of the history. Any other ends that, and keeps what it found. */
  private search(key: string): boolean {
    let newest = this.draft;
    if (key === SEARCH) {
      newest--;
      this.sought ??= "";
    } else if (this.sought !== undefined && key >= " ") {
      this.sought = key === "\x7f" ? this.sought.replace(/.$/su, "") : this.sought + key;
    } else {
      this.sought = undefined;
      return false;
    }
    const sought = this.sought;
    const found = this.drafts.findLastIndex((text, index) => index <= newest && text.includes(sought));
    if (found >= 0 && sought !== "") this.recall(found - this.draft);
    return true;
  }

  private recall(distance: number): void {
    const text = this.drafts[this.draft + distance];
    if (text === undefined) return;
    this.drafts[this.draft] = this.text;
    this.draft += distance;
    [this.before, this.after] = [text, ""];
  }

  private async complete(): Promise<void> {
    const { word, candidates } = await this.shell.complete(this.before, this.cwd);
    const start = commonStart(candidates);
    if (candidates.length === 1 || start.length > word.length) {
      this.before = this.before.slice(0, this.before.length - word.length) + start;
    } else if (candidates.length > 1) {
      const [before, after] = [this.before, this.after];
      const more = candidates.length > MOST_LISTED ? `  and ${candidates.length - MOST_LISTED} more` : "";
      this.leave(`\n${visible(candidates.slice(0, MOST_LISTED).join(" "))}${more}`);
      [this.before, this.after] = [before, after];
    }
  }

  /** Where the next character would go. */
  private position(shown: string): { row: number; column: number } {
    let [row, column] = [0, 0];
    for (const character of shown.replace(COLOURS, "")) {
      const width = /\p{M}/u.test(character) ? 0 : WIDE.test(character) ? 2 : 1;
      if (column + width > this.terminal.cols) [row, column] = [row + 1, 0];
      [row, column] = character === "\n" ? [row + 1, 0] : [row, column + width];
    }
    return column === this.terminal.cols ? { row: row + 1, column: 0 } : { row, column };
  }
}
