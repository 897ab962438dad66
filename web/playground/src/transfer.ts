// Files in and out of the workspace.

import type { Shell } from "tellin";
import { WORKSPACE, download, element, notify, onClick, visible } from "./page.js";
import { inCopy, runAside } from "./scripts.js";

const LARGEST_UPLOAD = 64 << 20;
const MOST_NAMED = 5;
/** It runs in a copy, which may take whatever permission it needs. */
const ARCHIVE = `chmod -R u+rX ${WORKSPACE}; tar -czf /tmp/workspace.tar.gz -C / ${WORKSPACE.slice(1)}`;

type Upload = [path: string, open: () => Promise<File>];

async function* walk(entry: FileSystemEntry): AsyncGenerator<Upload> {
  const path = entry.fullPath.slice(1);
  if (entry.isFile) {
    yield [path, () => new Promise((...settle) => (entry as FileSystemFileEntry).file(...settle))];
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const batch = () => new Promise<FileSystemEntry[]>((...settle) => reader.readEntries(...settle));
  try {
    for (let entries = await batch(); entries.length > 0; entries = await batch()) {
      for (const child of entries) yield* walk(child);
    }
  } catch (cause) {
    yield [path, () => Promise.reject(new Error("the folder cannot be read", { cause }))];
  }
}

async function* dropped(items: (FileSystemEntry | File | null)[]): AsyncGenerator<Upload> {
  for (const item of items) {
    if (item instanceof File) yield [item.name, () => Promise.resolve(item)];
    else if (item) yield* walk(item);
  }
}

async function upload(shell: Shell, files: AsyncIterable<Upload>): Promise<void> {
  let [count, mayReplace] = [0, undefined as boolean | undefined];
  const refusals: string[] = [];
  for await (const [name, open] of files) {
    const path = `${WORKSPACE}/${name}`;
    try {
      const file = await open();
      if (file.size > LARGEST_UPLOAD) throw new Error(`it is larger than ${LARGEST_UPLOAD >> 20} MiB`);
      const exists = await shell.stat(path).then(Boolean, () => false);
      if (exists && !(mayReplace ??= confirm(`Replace ${name}, and any other file that is already there?`))) continue;
      await shell.writeFile(path, new Uint8Array(await file.arrayBuffer()));
      count++;
    } catch (error) {
      refusals.push(` Left out ${visible(name)}: ${(error as Error).message.replace(`${path}: `, "")}.`);
    }
  }
  const more = refusals.length > MOST_NAMED ? ` Left out ${refusals.length - MOST_NAMED} more.` : "";
  notify(`Added ${count} ${count === 1 ? "file" : "files"}.${refusals.slice(0, MOST_NAMED).join("")}${more}`);
}

async function downloadAll(shell: Shell): Promise<void> {
  await inCopy(await shell.snapshot(), async (copy) => {
    await runAside(copy, ARCHIVE);
    download("workspace.tar.gz", await copy.readFile("/tmp/workspace.tar.gz"));
  });
}

export function setUpTransfer(shell: Shell): void {
  const input = element("upload-input", HTMLInputElement);
  const take = (items: (FileSystemEntry | File | null)[]) => void upload(shell, dropped(items)).catch(notify);
  onClick("upload", () => input.click());
  onClick("download-all", () => downloadAll(shell));
  input.addEventListener("change", () => {
    take([...(input.files ?? [])]);
    input.value = "";
  });
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    take([...event.dataTransfer.items].map((item) => item.webkitGetAsEntry() ?? item.getAsFile()));
  });
}
