// The workspace as a tree that works by mouse and by keyboard.

import type { Shell } from "tellin";
import { WORKSPACE, coalesce, element, make, visible } from "./page.js";

const MOST_ENTRIES = 300;
/** Beyond the top, and past this many rows, directories start closed. */
const MOST_OPEN_ROWS = 60;

interface Row {
  path: string;
  label: string;
  depth: number;
  /** Only on a directory. */
  isOpen?: boolean;
}

export class Tree {
  private readonly list = element("tree", HTMLUListElement);
  private readonly toggled = new Map<string, boolean>();
  private rows: Row[] = [];
  private selected = "";
  readonly refresh = coalesce(async () => {
    const rows: Row[] = [];
    await this.collect(WORKSPACE, 0, rows);
    if (JSON.stringify(rows) !== JSON.stringify(this.rows)) this.draw(rows);
  });

  constructor(
    private readonly shell: Shell,
    private readonly open: (path: string) => void,
  ) {}

  select(path: string): void {
    this.selected = path;
    this.draw(this.rows);
  }

  private async collect(directory: string, depth: number, rows: Row[]): Promise<void> {
    // A script may have removed it just now, or made it unreadable.
    const entries = await this.shell.readDir(directory).catch(() => []);
    entries.sort((left, right) => Number(right.kind === "directory") - Number(left.kind === "directory"));
    for (const { name, kind } of entries.slice(0, MOST_ENTRIES)) {
      const row: Row = { path: `${directory}/${name}`, label: visible(name).replaceAll("\n", "\\n"), depth };
      rows.push(row);
      if (kind !== "directory") continue;
      row.isOpen = this.toggled.get(row.path) ?? (depth === 0 && name !== ".git" && rows.length < MOST_OPEN_ROWS);
      if (row.isOpen) await this.collect(row.path, depth + 1, rows);
    }
    if (entries.length > MOST_ENTRIES)
      rows.push({ path: "", label: `and ${entries.length - MOST_ENTRIES} more`, depth });
  }

  private draw(rows: Row[]): void {
    const focused = this.rows[[...this.list.children].findIndex((item) => item === document.activeElement)];
    const current = Math.max(
      0,
      rows.findIndex(({ path }) => path === (focused?.path ?? this.selected)),
    );
    const items = rows.map((row, index) => {
      const item = Object.assign(make("li", row.label), { role: "treeitem", tabIndex: index === current ? 0 : -1 });
      item.ariaLevel = String(row.depth + 1);
      item.ariaSelected = String(row.path === this.selected);
      if (row.isOpen !== undefined) item.ariaExpanded = String(row.isOpen);
      item.style.setProperty("--depth", String(row.depth));
      item.onclick = () => this.activate(row);
      item.onkeydown = (event) => this.press(event, row, index);
      return item;
    });
    this.rows = rows;
    this.list.replaceChildren(...items);
    if (focused) items[current]?.focus();
  }

  private activate({ path, isOpen }: Row): void {
    if (isOpen !== undefined) {
      this.toggled.set(path, !isOpen);
      this.refresh();
    } else if (path) {
      this.open(path);
    }
  }

  private press(event: KeyboardEvent, row: Row, index: number): void {
    const focus = (to: number) => (this.list.children[to] as HTMLElement | undefined)?.focus();
    const parent = this.rows.findLastIndex(({ depth }, other) => other < index && depth < row.depth);
    const actions: Record<string, (() => void) | undefined> = {
      ArrowDown: () => focus(index + 1),
      ArrowUp: () => focus(index - 1),
      ArrowRight: () => (row.isOpen === false ? this.activate(row) : focus(index + 1)),
      ArrowLeft: () => (row.isOpen ? this.activate(row) : focus(parent)),
      Home: () => focus(0),
      End: () => focus(this.rows.length - 1),
      Enter: () => this.activate(row),
      " ": () => this.activate(row),
    };
    if (actions[event.key]) event.preventDefault();
    actions[event.key]?.();
  }
}
