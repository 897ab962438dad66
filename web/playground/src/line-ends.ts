// A text area turns every line end into a newline. These give the file its own back.

export const asShown = (text: string) => text.replace(/\r\n?/g, "\n");

/** Each line that was in `original` ends as it did there. Any other ends like the line in its place, or the one above. */
export function withLineEndsOf(original: string, edited: string): string {
  const old = Array.from(original.matchAll(/([^\r\n]*)(\r\n|\r|\n)/g), ([, text = "", end = ""]) => ({ text, end }));
  const lines = edited.split("\n");
  const unfinished = lines.pop() ?? "";
  const most = Math.min(old.length, lines.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head]?.text === lines[head]) head++;
  while (head + tail < most && old.at(-1 - tail)?.text === lines.at(-1 - tail)) tail++;

  const middle = old.slice(head, old.length - tail);
  const endsByText = new Map<string, string[]>();
  for (const { text, end } of middle.toReversed()) {
    if (!endsByText.get(text)?.push(end)) endsByText.set(text, [end]);
  }
  let end = old[0]?.end ?? "\n";
  const ended = lines.map((text, index) => {
    const fromEnd = lines.length - index;
    const untouched = index < head ? old[index] : fromEnd <= tail ? old.at(-fromEnd) : undefined;
    end = untouched?.end ?? endsByText.get(text)?.pop() ?? middle[index - head]?.end ?? end;
    return text + end;
  });
  return ended.join("") + unfinished;
}
