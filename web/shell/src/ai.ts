// A shell as a tool of the Vercel AI SDK.

import { jsonSchema, tool } from "ai";
import type { Tool } from "ai";
import type { Shell } from "./types.js";

const DESCRIPTION =
  "Runs a bash script in a persistent, isolated shell: files, the directory, variables and functions carry over " +
  "between calls. It has built-in versions of the usual utilities, which `ls /bin` lists. The result has stdout and " +
  "stderr in the order written. Long output keeps its two ends, and names a log of the whole. Added commands: " +
  "`search PATTERN [PATH]`, `replace FILE OLD NEW`, `write-file -p FILE`, `read-file FILE --lines A:B`.";

/** `generateText({ model, prompt, tools: { bash: bashTool(shell) } })`. `timeout` is in seconds. */
export function bashTool(shell: Shell, { timeout }: { timeout?: number } = {}): Tool<{ command: string }, string> {
  return tool({
    description: DESCRIPTION,
    inputSchema: jsonSchema<{ command: string }>({
      type: "object",
      properties: { command: { type: "string", description: "The script to run" } },
      required: ["command"],
      additionalProperties: false,
    }),
    async execute({ command }, { abortSignal }) {
      const { status, stdout } = await shell.run(command, { plain: true, timeout, signal: abortSignal });
      const text = stdout === "" || stdout.endsWith("\n") ? stdout : `${stdout}\n`;
      return status === 0 && text !== "" ? text : `${text}[exit status ${status}]\n`;
    },
  });
}
