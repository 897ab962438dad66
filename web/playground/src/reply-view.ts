// The last reply as an agent would get it. While it is shown, commands run as an agent's do: without a terminal.

import type { Reply } from "tellin";
import { element, make } from "./page.js";

export class ReplyView {
  private readonly toggle = element("agent-switch", HTMLInputElement);

  constructor() {
    const update = () => (element("agent-panel", HTMLElement).hidden = !this.isShown);
    this.toggle.addEventListener("change", update);
    update();
    this.show(undefined);
  }

  get isShown(): boolean {
    return this.toggle.checked;
  }

  show(reply: Reply | undefined): void {
    const text = reply ? JSON.stringify(reply, null, 2) : "Run a command to see its reply.";
    // Every second piece is a string, with its colon if it is a key.
    const pieces = text.split(/("(?:[^"\\]|\\.)*":?)/);
    const span = (text: string) =>
      Object.assign(make("span", text), { className: text.endsWith(":") ? "key" : "string" });
    element("agent-reply", HTMLElement).replaceChildren(
      ...pieces.map((text, index) => (index % 2 ? span(text) : text)),
    );
  }
}
