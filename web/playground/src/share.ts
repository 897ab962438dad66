// A link carries a script in its fragment, which no server sees.

import { element, notify, onClick, visible } from "./page.js";

export function setUpSharing(toShare: () => string | undefined, run: (script: string) => void): void {
  let script: string | null = null;
  const show = () => {
    script = new URLSearchParams(location.hash.slice(1)).get("script");
    element("shared", HTMLElement).hidden = !script;
    const lines = (script ?? "").trimEnd().split("\n").length;
    element("shared-script", HTMLElement).textContent = visible(script ?? "");
    element("shared-run", HTMLElement).textContent = lines > 1 ? `Run all ${lines} lines` : "Run it";
  };
  const dismiss = () => {
    history.replaceState(null, "", location.pathname + location.search);
    show();
  };
  show();
  addEventListener("hashchange", show);
  onClick("shared-dismiss", dismiss);
  onClick("shared-run", () => {
    if (script) run(script);
    dismiss();
  });
  onClick("share", async () => {
    const script = toShare();
    if (!script) throw new Error("Type or run a command first: the link carries it.");
    const link = new URL(`#${new URLSearchParams({ script }).toString()}`, location.href).href;
    try {
      await navigator.clipboard.writeText(link);
      notify("A link to the command is on your clipboard.");
    } catch {
      prompt("Copy this link:", link);
    }
  });
}
