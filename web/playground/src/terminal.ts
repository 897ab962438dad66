// The terminal itself: its size, the keys that it leaves to the browser, and those that a phone lacks.

import { FitAddon } from "@xterm/addon-fit";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal } from "@xterm/xterm";
import { element, make, notify } from "./page.js";

const SOFT_KEYS = { Tab: "\t", Up: "\x1b[A", Down: "\x1b[B", Left: "\x1b[D", "Ctrl-C": "\x03", "Ctrl-D": "\x04" };
/** WCAG's ratio for text. Any colour below it is lightened or darkened. */
const LEAST_CONTRAST = 4.5;

export function makeTerminal(): Terminal {
  const terminal = new Terminal({
    allowProposedApi: true,
    convertEol: true,
    fontFamily: getComputedStyle(document.documentElement).getPropertyValue("--mono"),
    fontSize: innerWidth < 600 ? 12 : 13.5,
    lineHeight: 1.2,
    minimumContrastRatio: LEAST_CONTRAST,
    scrollback: 5000,
  });
  terminal.loadAddon(new Unicode11Addon());
  terminal.unicode.activeVersion = "11";
  ignoreQuestions(terminal);
  return terminal;
}

/** The answer would arrive as if it had been typed, and any binary file is likely to hold such a question. */
function ignoreQuestions({ parser }: Terminal): void {
  const ignore = () => true;
  for (const prefix of [undefined, "?", ">"]) {
    for (const final of ["c", "n"]) parser.registerCsiHandler({ prefix, final }, ignore);
    parser.registerCsiHandler({ prefix, intermediates: "$", final: "p" }, ignore);
  }
  parser.registerDcsHandler({ intermediates: "$", final: "q" }, ignore);
  for (const colour of [4, 10, 11, 12]) parser.registerOscHandler(colour, ignore);
}

/** Undoes what a command's output may have left half done or switched on: character sets, the mouse, a hidden cursor. */
export function restoreModes(terminal: Terminal): void {
  if (terminal.buffer.active.type === "alternate") terminal.write("\x1b[?1049l");
  terminal.write("\x18\x0f\x1b(B\x1b[4l\x1b[?1;9;1000;1002;1003;1004l\x1b[?7;25;2004h");
}

/** Returns whether the key is the terminal's. */
function keyFilter(terminal: Terminal): (event: KeyboardEvent) => boolean {
  let followsEscape = false;
  return (event) => {
    const { type, key, shiftKey, ctrlKey } = event;
    const leaves = key === "Tab" && (shiftKey || followsEscape);
    if (type === "keydown") followsEscape = key === "Escape";
    if (type === "keydown" && ctrlKey && key === "c" && terminal.hasSelection()) {
      // The next one interrupts.
      navigator.clipboard.writeText(terminal.getSelection()).catch(notify);
      terminal.clearSelection();
      event.preventDefault();
      return false;
    }
    return !leaves && !(ctrlKey && key === "v");
  };
}

export function showTerminal(terminal: Terminal): void {
  const [place, fit] = [element("terminal", HTMLElement), new FitAddon()];
  terminal.loadAddon(fit);
  terminal.open(place);
  fit.fit();
  new ResizeObserver(() => fit.fit()).observe(place);
  terminal.attachCustomKeyEventHandler(keyFilter(terminal));
  for (const [name, key] of Object.entries(SOFT_KEYS)) {
    const button = element("soft-keys", HTMLElement).appendChild(make("button", name));
    // The terminal keeps the focus, and so the phone keeps its keyboard.
    button.onpointerdown = (event) => event.preventDefault();
    button.onclick = () => terminal.input(key);
  }
  terminal.focus();
}
