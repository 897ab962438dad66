// Brings another tab's changes into this tab's shell. Where both have changed a file, both versions are kept.

import type { Shell } from "tellin";
import { visible } from "./page.js";
import { inCopy, runAside } from "./scripts.js";

const SUFFIX = ".other-tab";
/** What the machine makes by itself. */
const OWN = "/bin /dev /proc /usr/bin /usr/lib /var/log '/tmp/tellin-output-*' '/home/*/.local/state/tellin'";
const FIND = `find / -mindepth 1 \\( ${OWN.replace(/\S+/g, "-path $& -o")} -false \\) -prune -o`;
const LIST = `${FIND} -printf '%y%m %l\\0%p\\0'; printf '\\0'; ${FIND} -type f -readable -exec sha1sum -z {} +; true`;

/** What each path is and holds. Here a string has one character for each byte, since names need not be UTF-8. */
type Listing = Map<string, string>;

const toBytes = (text: string) => Uint8Array.from(text, (character) => character.charCodeAt(0));
const asInput = (paths: string[]) => toBytes(paths.map((path) => `${path}\0`).join(""));
const isDirectory = (state: string | undefined) => state?.startsWith("d") === true;

async function list(shell: Shell): Promise<Listing> {
  const output = Array.from(await runAside(shell, LIST), (byte) => String.fromCharCode(byte)).join("");
  const [fields, listing] = [output.split("\0"), new Map<string, string>()];
  let at = 0;
  for (; fields[at]; at += 2) listing.set(fields[at + 1] ?? "", fields[at] ?? "");
  for (const line of fields.slice(at + 1, -1)) {
    const [sum, path] = [line.slice(0, 40), line.slice(42)];
    listing.set(path, `${listing.get(path) ?? ""}${sum}`);
  }
  return listing;
}

interface Plan {
  removed: string[];
  taken: string[];
  /** Each path that both have changed, and where the other tab's goes. */
  doubled: [string, string][];
}

function plan(base: Listing, ours: Listing, theirs: Listing): Plan {
  const { removed, taken, doubled }: Plan = { removed: [], taken: [], doubled: [] };
  for (const path of [...new Set([...base.keys(), ...theirs.keys()])].sort()) {
    const [was, own, other] = [base.get(path), ours.get(path), theirs.get(path)];
    if (other === was || other === own || doubled.some(([folder]) => path.startsWith(`${folder}/`))) continue;
    if (other === undefined) {
      if (own === was) removed.unshift(path);
    } else if (own === undefined || (isDirectory(own) ? isDirectory(other) : own === was)) {
      if (own !== undefined && !isDirectory(own)) removed.unshift(path);
      taken.push(path);
    } else {
      let name = path + SUFFIX;
      while (ours.has(name) || theirs.has(name)) name += SUFFIX;
      doubled.push([path, name]);
    }
  }
  return { removed, taken, doubled };
}

const PACK = `{
  while IFS= read -rd '' path && [[ $path ]] && IFS= read -rd '' name; do mv -T "$path" "$name"; find "$name" -print0; done
  cat
} | tee /tmp/.merged | xargs -0r sh -c 'for path; do [ -L "$path" ] || chmod u+r "$path"; done' sh
tar -cPf - --no-recursion --null -T /tmp/.merged`;
// A folder stays if this tab has put something in it.
const UNPACK = `while IFS= read -rd '' path && [[ $path ]]; do rm -df -- "$path" || true; done; tar -xpPf -`;

/** Returns the names under which the other tab's versions were kept. */
export async function mergeFiles(shell: Shell, base: Uint8Array, theirs: Uint8Array): Promise<string[]> {
  const before = await inCopy(base, list);
  return inCopy(theirs, async (other) => {
    const listed = await list(other);
    const { removed, taken, doubled } = plan(before, await list(shell), listed);
    if (removed.length + taken.length + doubled.length === 0) return [];
    const archive = await runAside(other, PACK, asInput([...doubled.flat(), "", ...taken]));
    const input = await new Blob([asInput([...removed, ""]), archive]).arrayBuffer();
    await runAside(shell, UNPACK, new Uint8Array(input));
    return doubled.map(([, name]) => visible(new TextDecoder().decode(toBytes(name))));
  });
}
