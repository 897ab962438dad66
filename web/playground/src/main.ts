import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { Shell } from "tellin";
import { Console } from "./console.js";
import { Editor } from "./editor.js";
import { WORKSPACE, coalesce, element, make, notify, onClick } from "./page.js";
import { setUpReplyView } from "./reply-view.js";
import { DEMOS, SET_UP, sampleFiles } from "./sample.js";
import { setUpSharing } from "./share.js";
import { storage } from "./storage.js";
import type { Saved } from "./storage.js";
import { setUpTheme } from "./theme.js";
import { setUpTransfer } from "./transfer.js";
import { Tree } from "./tree.js";

const REFRESH_MS = 500;
const WELCOME = "\x1b[90mPick a demo, or type bash.\n\x1b[0mhelp\x1b[90m lists the commands.\x1b[0m\n";

function onProgress(loaded: number, total: number): void {
  element("loading-text", HTMLElement).textContent = `Loading the shell… ${(loaded / 1e6).toFixed(1)} MB`;
  if (total > 0) element("loading-bar", HTMLProgressElement).value = loaded / total;
}

async function openShell(saved: Saved | undefined): Promise<{ shell: Shell; cwd: string }> {
  const env = { TERM: "xterm-256color", TELLIN_OUTPUT_LINES: "40" };
  const contents = saved ? { snapshot: saved.snapshot } : { files: sampleFiles() };
  const shell = await Shell.create({ ...contents, env, agent: false, onProgress });
  const { cwd } = await shell.run(saved ? "" : SET_UP);
  return { shell, cwd };
}

function showTerminal(terminal: Terminal): void {
  const [place, fit] = [element("terminal", HTMLElement), new FitAddon()];
  terminal.loadAddon(fit);
  terminal.open(place);
  fit.fit();
  new ResizeObserver(() => fit.fit()).observe(place);
  // These are left to the browser: Shift+Tab to move on, and Ctrl-C and Ctrl-V to copy and paste.
  terminal.attachCustomKeyEventHandler(({ key, shiftKey, ctrlKey }) => {
    return !((key === "Tab" && shiftKey) || (ctrlKey && (key === "v" || (key === "c" && terminal.hasSelection()))));
  });
  terminal.write(WELCOME);
  terminal.focus();
}

/** Returns what to call after each change. */
function keepSaved(shell: Shell, history: string[]): () => void {
  const status = element("saved", HTMLElement);
  let changes = 0;
  const save = coalesce(async () => {
    const covered = changes;
    await storage.save({ snapshot: await shell.snapshot(), history });
    if (covered === changes) status.textContent = "saved";
  });
  return () => {
    changes++;
    status.textContent = "not saved";
    save();
  };
}

async function start(): Promise<void> {
  const fontFamily = getComputedStyle(document.documentElement).getPropertyValue("--mono");
  const fontSize = innerWidth < 600 ? 12 : 13.5;
  const terminal = new Terminal({ convertEol: true, fontFamily, fontSize, lineHeight: 1.2, scrollback: 5000 });
  setUpTheme((theme) => (terminal.options.theme = theme));
  let close: (() => void) | undefined = undefined;
  onClick("reset", async () => {
    if (!confirm("Delete your files and history, and go back to the sample project?")) return;
    close?.();
    await storage.clear().finally(() => location.reload());
  });

  const saved = await storage.load().catch(() => undefined);
  const { shell, cwd } = await openShell(saved);
  close = () => shell.close();
  element("loading", HTMLElement).hidden = true;
  element("app", HTMLElement).hidden = false;
  showTerminal(terminal);

  const history = saved?.history ?? [];
  const save = keepSaved(shell, history);
  const refresh = () => [tree, editor].forEach((view) => view.refresh());
  const changed = () => [refresh, save].forEach((action) => action());
  const editor = new Editor(shell, changed);
  const open = (path: string) => editor.open(path) && tree.select(path);
  const tree: Tree = new Tree(shell, open);
  open(`${WORKSPACE}/README.md`);
  changed();
  setInterval(() => document.hidden || refresh(), REFRESH_MS);
  setUpTransfer(shell, changed);

  const [showReply, stop] = [setUpReplyView(), element("stop", HTMLButtonElement)];
  const conversation = new Console(terminal, shell, history, cwd, {
    started: () => (stop.hidden = false),
    finished(reply) {
      stop.hidden = true;
      showReply(reply);
      changed();
    },
  });
  const enter = (commands: string[]) => {
    conversation.enter(commands);
    // On a phone, that would cover the output with a keyboard.
    if (matchMedia("(pointer: fine)").matches) terminal.focus();
  };
  onClick("stop", () => conversation.interrupt());
  setUpSharing(
    () => conversation.typed || history.at(-1),
    (script) => enter([script]),
  );
  for (const [name, commands] of Object.entries(DEMOS)) {
    const button = element("demos", HTMLElement).appendChild(make("button", name));
    button.onclick = () => enter(conversation.cwd === WORKSPACE ? commands : [`cd ${WORKSPACE}`, ...commands]);
  }
}

start().catch((error: unknown) => {
  element("loading-bar", HTMLElement).hidden = true;
  element("loading-text", HTMLElement).textContent = "The shell could not start. If a reload does not help, try Reset.";
  notify(error);
});
