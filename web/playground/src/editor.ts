// Shows one file, follows it as commands change it, and saves edits to it.

import type { Shell } from "tellin";
import { asShown, withLineEndsOf } from "./line-ends.js";
import { WORKSPACE, coalesce, download, element, notify, onClick, visible } from "./page.js";

const LARGEST = 1 << 20;

export class Editor {
  private readonly area = element("editor", HTMLTextAreaElement);
  private path = "";
  /** The text that the edits started from. */
  private original = "";
  private isOutdated = false;
  readonly refresh = coalesce(() => this.load());

  constructor(private readonly shell: Shell) {
    this.area.addEventListener("input", () => this.showState());
    this.area.addEventListener("keydown", (event) => {
      if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      this.save().catch(notify);
    });
    onClick("editor-save", () => this.save());
    onClick("editor-download", async () => {
      const bytes = this.isEdited ? new TextEncoder().encode(this.editedText) : await shell.readFile(this.path);
      download(this.path.replace(/.*\//s, ""), bytes);
    });
  }

  private get editedText(): string {
    return withLineEndsOf(this.original, this.area.value);
  }

  get isEdited(): boolean {
    return this.area.value !== asShown(this.original);
  }

  /** Returns false if the visitor would rather keep their edits. */
  open(path: string): boolean {
    if (this.isEdited && !confirm("Drop the edits that you have not saved?")) return false;
    [this.path, this.original, this.area.value, this.area.disabled] = [path, "", "", true];
    element("editor-title", HTMLElement).textContent = visible(path.slice(WORKSPACE.length + 1));
    element("editor-download", HTMLButtonElement).disabled = false;
    this.refresh();
    return true;
  }

  private async readText(path: string): Promise<string> {
    const { kind, size } = await this.shell.stat(path);
    if (kind !== "file") throw new Error(`This is a ${kind}.`);
    if (size > LARGEST) throw new Error("This file is too large to show.");
    const bytes = await this.shell.readFile(path);
    try {
      if (!bytes.includes(0)) return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    } catch {
      // It is reported below.
    }
    throw new Error(`This file is not text in UTF-8. It has ${size} bytes.`);
  }

  private async load(): Promise<void> {
    const { path, area } = this;
    if (!path) return;
    const text = await this.readText(path).catch((error: unknown) => error as Error);
    if (path !== this.path) return;
    this.isOutdated = this.isEdited && text !== this.original;
    if (!this.isEdited) {
      area.disabled = text instanceof Error;
      area.placeholder = text instanceof Error ? text.message : "";
      this.original = text instanceof Error ? "" : text;
      if (area.value !== asShown(this.original)) area.value = this.original;
    }
    this.showState();
  }

  private async save(): Promise<void> {
    await this.load();
    if (!this.isEdited || (this.isOutdated && !confirm("A command has changed this file. Overwrite it?"))) return;
    const text = this.editedText;
    await this.shell.writeFile(this.path, text);
    [this.original, this.isOutdated] = [text, false];
    this.showState();
  }

  private showState(): void {
    element("editor-save", HTMLButtonElement).disabled = !this.isEdited;
    element("editor-state", HTMLElement).textContent = this.isOutdated
      ? "changed meanwhile"
      : this.isEdited
        ? "edited"
        : "";
  }
}
