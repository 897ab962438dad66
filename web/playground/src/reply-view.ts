import type { Reply } from "tellin";
import { element, make } from "./page.js";

export function setUpReplyView(): (reply: Reply) => void {
  const toggle = element("agent-switch", HTMLInputElement);
  const update = () => (element("agent-panel", HTMLElement).hidden = !toggle.checked);
  toggle.addEventListener("change", update);
  update();
  return (reply) => {
    // Every second piece is a string, with its colon if it is a key.
    const pieces = JSON.stringify(reply, null, 2).split(/("(?:[^"\\]|\\.)*":?)/);
    const span = (text: string) =>
      Object.assign(make("span", text), { className: text.endsWith(":") ? "key" : "string" });
    element("agent-reply", HTMLElement).replaceChildren(
      ...pieces.map((text, index) => (index % 2 ? span(text) : text)),
    );
  };
}
