// Draws output on the terminal, no faster than that can take it.

import type { Terminal } from "@xterm/xterm";

/** Output that is further ahead of the screen than this is skipped, so that Ctrl-C is seen to work at once. */
const MOST_UNDRAWN = 256 << 10;

/** A line that is being typed, which has to move below the output. */
interface Prompt {
  erase(): void;
  draw(): void;
}

export class Screen {
  prompt: Prompt | undefined;
  private undrawn: Uint8Array[] = [];
  private isDrawing = false;

  constructor(private readonly terminal: Terminal) {}

  print(data: Uint8Array | string): void {
    this.undrawn.push(typeof data === "string" ? new TextEncoder().encode(data) : data);
    if (this.isDrawing) return;
    this.isDrawing = true;
    void this.drawOutput();
  }

  dropBacklog(): void {
    this.undrawn = this.undrawn.slice(-1);
  }

  async settled(): Promise<void> {
    do await this.flushed();
    while (this.isDrawing);
  }

  private flushed(): Promise<void> {
    return new Promise((resolve) => this.terminal.write("", resolve));
  }

  private async drawOutput(): Promise<void> {
    while (this.undrawn.length > 0) {
      let size = 0;
      const [pieces, prompt] = [this.undrawn.splice(0), this.prompt];
      const skipped = pieces.findLastIndex((piece) => (size += piece.length) > MOST_UNDRAWN);
      prompt?.erase();
      if (skipped > 0) this.terminal.write("\r\n\x1b[90m[output came too fast to show it all]\x1b[0m\r\n");
      for (const piece of pieces.slice(Math.max(skipped, 0))) this.terminal.write(piece);
      if (prompt && pieces.at(-1)?.at(-1) !== "\n".charCodeAt(0)) this.terminal.write("\r\n");
      prompt?.draw();
      await this.flushed();
    }
    this.isDrawing = false;
  }
}
