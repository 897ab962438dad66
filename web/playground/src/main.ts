import { Shell } from "tellin";
import { python } from "tellin-python";
import { ChangesPanel } from "./changes.js";
import { Console, PROMPT_MARK } from "./console.js";
import { Editor } from "./editor.js";
import { WORKSPACE, element, make, notify, onClick } from "./page.js";
import { ReplyView } from "./reply-view.js";
import { DEMOS, SET_UP, isExecutable, sampleFiles } from "./sample.js";
import { Saver, newRevision } from "./saving.js";
import { setUpSharing } from "./share.js";
import { storage } from "./storage.js";
import type { Saved } from "./storage.js";
import { makeTerminal, showTerminal } from "./terminal.js";
import { setUpTheme } from "./theme.js";
import { setUpTransfer } from "./transfer.js";
import { Tree } from "./tree.js";

const REFRESH_MS = 200;
const WELCOME = "\x1b[90mPick a demo, or type a command.\n\x1b[0mhelp\x1b[90m lists the commands.\x1b[0m\n";

function onProgress(loaded: number, total: number): void {
  element("loading-text", HTMLElement).textContent = `Loading the shell… ${(loaded / 1e6).toFixed(1)} MB`;
  if (total > 0) element("loading-bar", HTMLProgressElement).value = loaded / total;
}

async function openShell(saved: Saved | undefined, onChange: () => void): Promise<Shell> {
  const env = { TERM: "xterm-256color", TELLIN_OUTPUT_LINES: "40", PROMPT_COMMAND: PROMPT_MARK };
  const contents = saved ? { snapshot: saved.snapshot } : { files: sampleFiles() };
  const shell = await Shell.create({ ...contents, env, programs: python, agent: false, onProgress, onChange });
  if (!saved) await shell.run(SET_UP);
  return shell;
}

/** Calls that come within `ms` of the first share one run. */
function throttled(action: () => void, ms: number): () => void {
  let timer: number | undefined;
  return () => {
    timer ??= window.setTimeout(() => {
      timer = undefined;
      action();
    }, ms);
  };
}

/** Once the visitor has agreed to a reset, nothing may ask again: staying would leave a page with no files. */
function setUpLeaving(parts: () => { saver?: Saver; editor?: Editor }): void {
  addEventListener("beforeunload", (event) => {
    const { saver, editor } = parts();
    if (saver && !saver.isPaused && (!saver.isSaved || editor?.isEdited)) event.preventDefault();
  });
  onClick("reset", async () => {
    if (!confirm("Delete your files, edits and history, and go back to the sample project?")) return;
    const { saver } = parts();
    if (saver) saver.isPaused = true;
    await storage.clear().finally(() => location.reload());
  });
}

async function start(): Promise<void> {
  const terminal = makeTerminal();
  setUpTheme((theme) => (terminal.options.theme = theme));
  const parts: { saver?: Saver; editor?: Editor } = {};
  setUpLeaving(() => parts);

  const saved = await storage.load().catch(() => undefined);
  let changed: (() => void) | undefined = undefined;
  const shell = await openShell(saved, () => changed?.());
  const history = [...(saved?.history ?? [])];
  const base = saved ?? { snapshot: await shell.snapshot(), history: [], revision: newRevision() };
  element("loading", HTMLElement).hidden = true;
  element("app", HTMLElement).hidden = false;
  showTerminal(terminal);
  terminal.write(WELCOME);

  const saver = (parts.saver = new Saver(shell, history, base));
  const editor = (parts.editor = new Editor(shell));
  const open = (path: string) => editor.open(path) && tree.select(path);
  const tree: Tree = new Tree(shell, open);
  const views = [tree, editor, new ChangesPanel(shell, sampleFiles(), isExecutable)];
  const refresh = throttled(() => views.forEach((view) => view.refresh()), REFRESH_MS);
  changed = () => {
    saver.changed();
    refresh();
  };
  open(`${WORKSPACE}/README.md`);
  changed();
  setUpTransfer(shell);

  const [replyView, stop] = [new ReplyView(), element("stop", HTMLButtonElement)];
  const conversation = new Console(terminal, shell, history, {
    isForAgent: () => replyView.isShown,
    started() {
      stop.hidden = false;
      saver.changed();
    },
    finished(reply, wasForAgent) {
      stop.hidden = true;
      replyView.show(wasForAgent ? reply : undefined);
    },
  });
  const focus = () => {
    // On a phone, that would cover the output with a keyboard.
    if (matchMedia("(pointer: fine)").matches) terminal.focus();
  };
  const enter = (commands: string[]) => {
    conversation.enter(commands);
    focus();
  };
  onClick("stop", () => {
    conversation.stop();
    focus();
  });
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
