// Keeps the session stored, and says truthfully whether it is.

import type { Shell } from "tellin";
import { mergeFiles } from "./merge.js";
import { coalesce, element, notify } from "./page.js";
import { storage } from "./storage.js";
import type { Saved } from "./storage.js";

/** A command that writes all the time must not have every moment of it saved. */
const REST_MS = 300;

export const newRevision = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

function explain(error: unknown): string {
  const advice = "Use Download all to keep your files.";
  return error instanceof DOMException && error.name === "QuotaExceededError"
    ? `Your files are not saved, since the browser has no room for them. Remove some large ones. ${advice}`
    : `Your files are not saved, since the browser would not store them. ${advice}`;
}

export class Saver {
  private readonly status = element("saved", HTMLElement);
  private readonly otherTabs = new BroadcastChannel("tellin");
  private changes = 0;
  private savedChanges = 0;
  private failure = "";
  isPaused = false;
  private readonly save = coalesce(async () => {
    await this.store();
    await new Promise((resolve) => setTimeout(resolve, REST_MS));
  });

  /** `base` is the stored session that the shell's files descend from. */
  constructor(
    private readonly shell: Shell,
    private readonly history: string[],
    private base: Saved,
  ) {
    this.otherTabs.onmessage = this.save;
  }

  get isSaved(): boolean {
    return this.savedChanges === this.changes;
  }

  changed(): void {
    this.changes++;
    this.show();
    this.save();
  }

  private async store(): Promise<void> {
    try {
      for (let theirs = await this.offer(); theirs; theirs = await this.offer()) await this.takeIn(theirs);
      this.failure = "";
    } catch (error) {
      if (this.failure !== explain(error)) notify(explain(error));
      this.failure = explain(error);
    }
    this.show();
  }

  /** Gives what another tab has stored meanwhile, if anything. */
  private async offer(): Promise<Saved | undefined> {
    if (this.isSaved) {
      const found = await storage.load();
      return found?.revision === this.base.revision ? undefined : found;
    }
    const covered = this.changes;
    const ours = { snapshot: await this.shell.snapshot(), history: [...this.history], revision: newRevision() };
    if (this.isPaused) return undefined;
    const theirs = await storage.save(ours, this.base);
    if (!theirs) {
      [this.base, this.savedChanges] = [ours, covered];
      this.otherTabs.postMessage("saved");
    }
    return theirs;
  }

  private async takeIn(theirs: Saved): Promise<void> {
    const doubled = await mergeFiles(this.shell, this.base.snapshot, theirs.snapshot);
    if (doubled.length > 0) notify(`Another tab changed the same files. Its own are in ${doubled.join(", ")}.`);
    const known = new Set([...this.base.history, ...this.history]);
    this.history.push(...theirs.history.filter((command) => !known.has(command)));
    this.base = theirs;
  }

  private show(): void {
    this.status.textContent = this.isSaved ? "saved" : "not saved";
    this.status.title = this.failure;
    this.status.classList.toggle("failed", this.failure !== "");
  }
}
