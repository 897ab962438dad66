// How a shell's files differ from what it was given.

import { toBytes } from "./postcard.js";
import { FileError } from "./types.js";
import type { Change, Shell, ShellOptions } from "./types.js";

const WORKSPACE = "/workspace";
const ASIDE = { aside: true, budget: false };

type Files = NonNullable<ShellOptions["files"]>;

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
const inOrder = (left: Change, right: Change) => (left.path < right.path ? -1 : 1);
const isWithin = (path: string, folder: string) => `${path}/`.startsWith(`${folder}/`);

function absolute(path: string): string {
  const names: string[] = [];
  for (const name of (path.startsWith("/") ? path : `${WORKSPACE}/${path}`).split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return `/${names.join("/")}`;
}

const byPath = (files: Files) => new Map(Object.entries(files).map(([path, data]) => [absolute(path), toBytes(data)]));

/** For a file that cannot be read, nothing. */
function orNothing(error: unknown): undefined {
  if (error instanceof FileError) return undefined;
  throw error;
}

export class Changes {
  constructor(
    private readonly shell: Shell,
    private readonly given: Files,
    /** Where mounts appear. The machine itself knows what has changed on those. */
    private readonly points: string[],
  ) {}

  async list(files = this.given): Promise<Change[]> {
    const onMounts = await this.askAboutMounts("changes | to json");
    const mounted = onMounts === "" ? [] : (JSON.parse(onMounts) as Change[]);
    const all = [
      ...mounted.map(({ path, state }) => ({ path: absolute(path), state })),
      ...(await this.inMemory(files)),
    ];
    return all.sort(inOrder);
  }

  async diff(files = this.given): Promise<string> {
    const before = byPath(files);
    let patch = await this.askAboutMounts("changes --diff");
    for (const { path, state } of await this.inMemory(files)) {
      const name = path.slice(isWithin(path, WORKSPACE) ? WORKSPACE.length + 1 : 1);
      const [old, now] = [
        state === "added" ? "/dev/null" : `a/${name}`,
        state === "deleted" ? "/dev/null" : `b/${name}`,
      ];
      const operands = ["--label", old, "--label", now, "-", state === "deleted" ? "/dev/null" : path].map(quoted);
      const { stdout, stderr } = await this.shell.run(`/usr/bin/diff -u ${operands.join(" ")}`, {
        ...ASIDE,
        stdin: before.get(path),
      });
      patch += stdout + stderr;
    }
    return patch;
  }

  private async askAboutMounts(script: string): Promise<string> {
    if (this.points.length === 0) return "";
    return (await this.shell.run(`cd ${WORKSPACE} && unset -f changes to && ${script}`, ASIDE)).stdout;
  }

  private async inMemory(files: Files): Promise<Change[]> {
    const [before, changes] = [byPath(files), [] as Change[]];
    const isMounted = (path: string) => this.points.some((point) => isWithin(path, absolute(point)));
    for (const [path, old] of before) {
      if (isMounted(path)) continue;
      const now = await this.shell.readFile(path).catch(orNothing);
      if (!now) changes.push({ path, state: "deleted" });
      else if (now.length !== old.length || now.some((byte, at) => byte !== old[at]))
        changes.push({ path, state: "modified" });
    }
    const walk = async (folder: string) => {
      if (isMounted(folder)) return;
      for (const { name, kind } of (await this.shell.readDir(folder).catch(orNothing)) ?? []) {
        const path = `${folder}/${name}`;
        if (kind === "directory" && name !== ".git") await walk(path);
        else if ((kind === "file" || kind === "symlink") && !before.has(path)) changes.push({ path, state: "added" });
      }
    };
    await walk(WORKSPACE);
    return changes.sort(inOrder);
  }
}
