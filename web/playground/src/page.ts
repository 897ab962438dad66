// Small things that every part of the page needs.

export const WORKSPACE = "/workspace";
const NOTICE_MS = 3000;
/** For each character. */
const MS_TO_READ = 60;

export function element<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (found instanceof type) return found;
  throw new Error(`the page has no #${id}`);
}

export function make<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, text: string): HTMLElementTagNameMap[Tag] {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** Shows characters that would move the cursor, hide text or reverse it. */
export function visible(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (hidden) => `\\u{${(hidden.codePointAt(0) ?? 0).toString(16)}}`);
}

let noticeTimer = 0;

export function notify(message: unknown): void {
  const notice = element("notice", HTMLElement);
  notice.textContent = message instanceof Error ? message.message : String(message);
  clearTimeout(noticeTimer);
  noticeTimer = window.setTimeout(() => (notice.textContent = ""), NOTICE_MS + notice.textContent.length * MS_TO_READ);
}

export function onClick(id: string, action: () => unknown): void {
  element(id, HTMLButtonElement).addEventListener("click", () => void Promise.resolve().then(action).catch(notify));
}

export function download(name: string, bytes: Uint8Array<ArrayBuffer>): void {
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  Object.assign(make("a", ""), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Runs `action` one at a time. Calls that come meanwhile share one further run. */
export function coalesce(action: () => Promise<void>): () => void {
  let [wanted, done] = [0, 0];
  const run = async () => {
    while (done < wanted) {
      const covered = wanted;
      await action().catch(notify);
      done = covered;
    }
  };
  return () => {
    if (wanted++ === done) void run();
  };
}
