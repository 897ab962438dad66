// The panel of what differs from the sample project, each with its diff and a way back.

import type { Change, Shell } from "tellin";
import { WORKSPACE, coalesce, element, make, notify, visible } from "./page.js";
import { quoted, runAside } from "./scripts.js";

const MOST_LISTED = 100;
const MOST_LINES = 2000;
const LINE_KINDS: Record<string, string | undefined> = { "+": "added", "-": "deleted", "@": "place" };

const nameOf = ({ path }: Change) => path.slice(WORKSPACE.length + 1);

export class ChangesPanel {
  private readonly list = element("changes", HTMLUListElement);
  private listed = "";
  readonly refresh = coalesce(() => this.load());

  constructor(
    private readonly shell: Shell,
    private readonly sample: Record<string, string>,
    private readonly isExecutable: (name: string) => boolean,
  ) {}

  private async load(): Promise<void> {
    const changes = await this.shell.changes(this.sample);
    const listed = JSON.stringify(changes);
    if (listed !== this.listed) this.draw(changes);
    this.listed = listed;
    // Those that are open show their diff as it is now.
    for (const details of this.list.querySelectorAll("details[open]")) details.dispatchEvent(new Event("toggle"));
  }

  private draw(changes: Change[]): void {
    const opened = [...this.list.querySelectorAll<HTMLElement>("details[open]")].map(({ dataset }) => dataset.path);
    const more = changes.length > MOST_LISTED ? [make("li", `and ${changes.length - MOST_LISTED} more`)] : [];
    this.list.replaceChildren(...changes.slice(0, MOST_LISTED).map((change) => this.row(change, opened)), ...more);
    element("changes-count", HTMLElement).textContent = `${changes.length || "none"} since the sample project`;
  }

  private row(change: Change, opened: (string | undefined)[]): HTMLElement {
    const name = visible(nameOf(change));
    const [item, details, summary, diff] = [
      make("li", ""),
      make("details", ""),
      make("summary", name),
      make("pre", ""),
    ];
    summary.prepend(Object.assign(make("span", change.state), { className: change.state }), " ");
    details.append(summary, diff);
    details.dataset.path = change.path;
    details.open = opened.includes(change.path);
    details.ontoggle = () => details.open && void this.showDiff(change, diff).catch(notify);
    const undo = Object.assign(make("button", "Undo"), { ariaLabel: `Undo ${name}` });
    undo.onclick = () => void this.undo(change).catch(notify);
    item.append(details, undo);
    return item;
  }

  private async showDiff(change: Change, place: HTMLElement): Promise<void> {
    const now = change.state === "deleted" ? "/dev/null" : quoted(change.path);
    const script = `diff -u --label old --label new - ${now} 2>&1 | sed '1{/^--- old$/{N;d}}' | head -n ${MOST_LINES}`;
    const output = await runAside(this.shell, script, new TextEncoder().encode(this.sample[nameOf(change)] ?? ""));
    const lines = new TextDecoder().decode(output).split(/(?<=\n)/);
    const span = (line: string) =>
      Object.assign(make("span", visible(line)), { className: LINE_KINDS[line[0] ?? ""] ?? "" });
    place.replaceChildren(...lines.map(span));
  }

  private async undo(change: Change): Promise<void> {
    const [name, path] = [nameOf(change), quoted(change.path)];
    const original = this.sample[name];
    if (original === undefined) {
      if (confirm(`Delete ${visible(name)}?`)) await this.shell.remove(change.path);
    } else {
      const mode = this.isExecutable(name) ? 755 : 644;
      await runAside(this.shell, `install -DTm ${mode} /dev/stdin ${path}`, new TextEncoder().encode(original));
    }
    element("changes-title", HTMLElement).focus();
  }
}
