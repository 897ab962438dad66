import { createRequire } from "node:module";

/** The path of an installed package's file. It is found from a bundle too. */
export function locate(name: string, advice: string): string {
  // A CommonJS bundle has no URL of its own.
  const from = (import.meta as Partial<ImportMeta>).url ?? __filename;
  try {
    return createRequire(from).resolve(name);
  } catch (cause) {
    throw new Error(`${name} cannot be found; ${advice}`, { cause });
  }
}
