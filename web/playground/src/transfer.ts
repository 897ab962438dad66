// Files in and out of the workspace.

import { Shell } from "tellin";
import { WORKSPACE, download, element, notify, onClick } from "./page.js";

const LARGEST_UPLOAD = 64 << 20;

type Upload = [path: string, file: File];

async function* walk(entry: FileSystemEntry): AsyncGenerator<Upload> {
  if (entry.isFile) {
    yield [entry.fullPath.slice(1), await new Promise((...settle) => (entry as FileSystemFileEntry).file(...settle))];
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const batch = () => new Promise<FileSystemEntry[]>((...settle) => reader.readEntries(...settle));
  for (let entries = await batch(); entries.length > 0; entries = await batch()) {
    for (const child of entries) yield* walk(child);
  }
}

async function* dropped(items: (FileSystemEntry | File | null)[]): AsyncGenerator<Upload> {
  for (const item of items) {
    if (item instanceof File) yield [item.name, item];
    else if (item) yield* walk(item);
  }
}

async function upload(shell: Shell, files: AsyncIterable<Upload>): Promise<void> {
  let [count, mayReplace] = [0, undefined as boolean | undefined];
  for await (const [name, file] of files) {
    const path = `${WORKSPACE}/${name}`;
    if (file.size > LARGEST_UPLOAD) throw new Error(`${name} is larger than ${LARGEST_UPLOAD >> 20} MiB.`);
    const exists = await shell.stat(path).then(Boolean, () => false);
    if (exists && !(mayReplace ??= confirm(`Replace ${name}, and any other file that is already there?`))) continue;
    await shell.writeFile(path, new Uint8Array(await file.arrayBuffer()));
    count++;
  }
  notify(`Added ${count} ${count === 1 ? "file" : "files"}.`);
}

/** In a copy of the shell, so that it neither waits for a running command nor leaves a trace. */
async function downloadAll(shell: Shell): Promise<void> {
  const copy = await Shell.create({ snapshot: await shell.snapshot() });
  try {
    const { status, stderr } = await copy.run(`/usr/bin/tar -czf /tmp/workspace.tar.gz -C / ${WORKSPACE.slice(1)}`);
    if (status !== 0) throw new Error(stderr);
    download("workspace.tar.gz", await copy.readFile("/tmp/workspace.tar.gz"));
  } finally {
    copy.close();
  }
}

export function setUpTransfer(shell: Shell, onChange: () => void): void {
  const input = element("upload-input", HTMLInputElement);
  const take = (items: (FileSystemEntry | File | null)[]) =>
    void upload(shell, dropped(items)).catch(notify).finally(onChange);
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
