// A program's library as a mount. Its archive is fetched when a script first looks inside.

import type { Platform } from "./platform.js";
import { toText } from "./postcard.js";
import type { Bytes } from "./postcard.js";
import type { Entry, MountSource } from "./types.js";

const BLOCK = 512;
/** Where ustar keeps each field of a heading, and its length. */
const FIELDS = { name: [0, 100], size: [124, 12], type: [156, 1], prefix: [345, 155] } as const;

type Contents = Map<string, Bytes | Entry[]>;

const loaded = new Map<string, Promise<Contents>>();

function unpack(archive: Bytes): Contents {
  const contents: Contents = new Map([["", []]]);
  for (let start = 0; archive[start];) {
    const field = (name: keyof typeof FIELDS) => {
      const [offset, length] = FIELDS[name];
      return toText(archive.subarray(start + offset, start + offset + length)).replace(/\0.*/s, "");
    };
    const names = `${field("prefix")}/${field("name")}`.split("/").filter((name) => name !== "" && name !== ".");
    const [size, kind] = [parseInt(field("size"), 8), field("type") === "5" ? "directory" : "file"] as const;
    const [name, folder] = [names.at(-1), contents.get(names.slice(0, -1).join("/"))];
    start += BLOCK;
    if (name !== undefined && Array.isArray(folder)) {
      folder.push({ name, kind });
      contents.set(names.join("/"), kind === "file" ? archive.subarray(start, start + size) : []);
    }
    start += Math.ceil(size / BLOCK) * BLOCK;
  }
  return contents;
}

async function fetchContents(platform: Platform, place: string | URL): Promise<Contents> {
  const packed = new Blob([await platform.readFile(place, undefined)]).stream();
  return unpack(new Uint8Array(await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer()));
}

export function librarySource(platform: Platform, place: string | URL): MountSource {
  const find = async (path: string) => {
    const contents = loaded.get(String(place)) ?? fetchContents(platform, place);
    loaded.set(String(place), contents);
    contents.catch(() => loaded.delete(String(place)));
    return (await contents).get(path);
  };
  return {
    async stat(path) {
      const found = path === "" ? [] : await find(path);
      return found && (Array.isArray(found) ? { kind: "directory" } : { kind: "file", size: found.length });
    },
    readDir: async (path) => (await find(path)) as Entry[],
    readFile: async (path) => (await find(path)) as Bytes,
  };
}
