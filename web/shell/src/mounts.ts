// Answers a guest's calls on the mounts that JavaScript implements.

import type { Platform } from "./platform.js";
import { Reader, flatten, toBytes, toText } from "./postcard.js";
import type { Bytes } from "./postcard.js";
import { FILE_ERRORS, KINDS } from "./protocol.js";
import type { FileKind, Metadata, Mount, MountSource } from "./types.js";
import { LONGEST_ANSWER } from "./waiting.js";
import * as wire from "./wire.generated.js";

/** The whole machine waits for a source, so one that never answers must not be waited for for ever. */
const LONGEST_WAIT_MS = 30_000;
/** The contents of a larger file are sent only as they are read. */
const LARGEST_FETCH = 64 << 10;

type Found = Awaited<ReturnType<MountSource["stat"]>>;

const failed = (value: wire.Error): wire.MountAnswer => ({ tag: "Failed", value });
const keyWhere = <Key extends string, Value>(table: Record<Key, Value>, fits: (value: Value) => boolean) =>
  (Object.keys(table) as Key[]).find((key) => fits(table[key]));
const toKind = (kind: FileKind) => keyWhere(KINDS, (other) => other === kind) ?? "File";

function failureOf(error: unknown): wire.MountAnswer {
  const { code } = Object(error) as { code?: unknown };
  return failed(keyWhere(FILE_ERRORS, ([other]) => other === code) ?? "Io");
}

/** Gives those that JavaScript implements, each before any that lies inside it. */
export function checkMounts(given: (Mount | string)[]): Mount[] {
  const mounts = given.filter((mount) => typeof mount !== "string");
  for (const { at, mode = "cow" } of mounts) {
    if (!at.startsWith("/")) throw new TypeError(`a mount needs an absolute path to appear at, not ${at}`);
    if (!["cow", "ro"].includes(mode)) throw new TypeError(`a mount with a source is "cow" or "ro", not ${mode}`);
  }
  return mounts.sort((left, right) => left.at.length - right.at.length);
}

/** Where a mount appears. A string is `DIR[:PATH][:MODE]`. */
export function pointOf(mount: Mount | string): string {
  if (typeof mount !== "string") return mount.at;
  return /^.*:(\/.*)$/s.exec(mount.replace(/:(ro|cow|rw)$/, ""))?.[1] ?? "/workspace";
}

export class MountServer {
  private readonly files = new Map<number, { metadata: wire.Metadata; bytes: Uint8Array }>();
  private lastFile = 0;
  private readonly inodes = new Map<string, number>();

  constructor(
    private readonly platform: Platform,
    private readonly mounts: Mount[],
  ) {}

  /** What a source throws fails the script's call, with the error's `code` if it has one such as `EACCES`. */
  async answer(encoded: Bytes): Promise<Bytes> {
    let cancel: (() => void) | undefined;
    const overdue = new Promise<wire.MountAnswer>((resolve) => {
      cancel = this.platform.after(LONGEST_WAIT_MS, () => resolve(failed("Io")));
    });
    try {
      const call = wire.readMountCall(new Reader(encoded));
      const answer = call.tag === "File" ? this.onFile(call) : await Promise.race([this.onPath(call), overdue]);
      const bytes = flatten(wire.writeMountAnswer(answer));
      return bytes.length > LONGEST_ANSWER ? flatten(wire.writeMountAnswer(failed("NoSpace"))) : bytes;
    } catch (error) {
      return flatten(wire.writeMountAnswer(failureOf(error)));
    } finally {
      cancel?.();
    }
  }

  private async onPath(call: Extract<wire.MountCall, { tag: "Path" }>): Promise<wire.MountAnswer> {
    const [source, path] = [this.mounts[call.mount]?.source, toText(call.path)];
    // The guest is not trusted to keep within the source.
    const leadsOut = path !== "" && path.split("/").some((name) => ["", ".", ".."].includes(name));
    if (!source || leadsOut) return failed("PermissionDenied");
    switch (call.operation.tag) {
      case "Metadata": {
        const found = await source.stat(path);
        if (!found) return failed("NotFound");
        const size = found.size ?? (found.kind === "file" ? toBytes(await source.readFile(path)).length : 0);
        return { tag: "Metadata", value: this.describe(call.mount, path, { ...found, size }) };
      }
      case "ReadDir": {
        const entries = await source.readDir(path);
        return {
          tag: "Entries",
          value: entries.map(({ name, kind }) => ({ name: new TextEncoder().encode(name), kind: toKind(kind) })),
        };
      }
      case "ReadLink":
        return source.readLink ? { tag: "Bytes", value: await source.readLink(path) } : failed("Invalid");
      case "Open":
        if (call.operation.value.tag !== "Read") return failed("ReadOnly");
        return { tag: "Number", value: (await this.open(call.mount, source, path, await source.stat(path))).file };
      case "Fetch":
        return this.fetch(call.mount, source, path);
      case "Survey":
        return this.survey(call.mount, toText(call.operation.value[0] ?? new Uint8Array()));
      case "PermitChange":
        return { tag: "Done" };
      default:
        return failed("ReadOnly");
    }
  }

  /** It is enough to answer the first query: for the entries if it ends in a slash, and otherwise for the metadata. */
  private async survey(mount: number, query: string): Promise<wire.MountAnswer> {
    const ask = (path: string, tag: "Metadata" | "ReadDir") =>
      this.onPath({ tag: "Path", mount, path: new TextEncoder().encode(path), operation: { tag } }).catch(failureOf);
    const sighting = async (): Promise<wire.Sighting> => {
      for (const { index } of query.matchAll(/\//g)) {
        const folder = await ask(query.slice(0, index), "Metadata");
        if (folder.tag === "Failed") return folder;
        if (folder.tag === "Metadata" && folder.value.kind !== "Directory")
          return { tag: "Failed", value: "NotDirectory" };
      }
      const found = await (query.endsWith("/") ? ask(query.slice(0, -1), "ReadDir") : ask(query, "Metadata"));
      if (found.tag === "Metadata" || found.tag === "Entries") return { tag: "Found", value: found };
      return { tag: "Failed", value: found.tag === "Failed" ? found.value : "Io" };
    };
    return { tag: "Sights", value: [await sighting()] };
  }

  private async fetch(mount: number, source: MountSource, path: string): Promise<wire.MountAnswer> {
    const found = await source.stat(path);
    if (found?.kind !== "file") return failed("Invalid");
    const { file, metadata, bytes } = await this.open(mount, source, path, found);
    return { tag: "Fetched", file, metadata, contents: bytes.length <= LARGEST_FETCH ? bytes : undefined };
  }

  private async open(mount: number, source: MountSource, path: string, found: Found) {
    const bytes = toBytes(await source.readFile(path));
    const metadata = this.describe(mount, path, { ...found, kind: "file", size: bytes.length });
    this.files.set(++this.lastFile, { metadata, bytes });
    return { file: this.lastFile, metadata, bytes };
  }

  private onFile({ file, operation }: Extract<wire.MountCall, { tag: "File" }>): wire.MountAnswer {
    const open = this.files.get(file);
    if (!open) return failed("Invalid");
    switch (operation.tag) {
      case "Metadata":
        return { tag: "Metadata", value: open.metadata };
      case "Read":
        return { tag: "Bytes", value: open.bytes.subarray(operation.offset, operation.offset + operation.len) };
      case "Close":
        this.files.delete(file);
        return { tag: "Done" };
      default:
        return failed("ReadOnly");
    }
  }

  private describe(mount: number, path: string, found: Pick<Metadata, "kind" | "size"> & Partial<Metadata>) {
    const key = `${mount}/${path}`;
    const inode = this.inodes.get(key) ?? this.inodes.size + 1;
    this.inodes.set(key, inode);
    const ms = Math.max(found.modified?.getTime() ?? 0, 0);
    const time = { seconds: Math.floor(ms / 1e3), nanoseconds: (ms % 1e3) * 1e6 };
    const mode = (found.mode ?? (found.kind === "file" ? 0o644 : 0o755)) & 0o7777;
    const times = { accessed: time, modified: time, changed: time };
    return { kind: toKind(found.kind), mode, size: found.size, device: 0, inode, links: 1, ...times };
  }
}
