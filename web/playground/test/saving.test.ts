// No file that was called saved may be lost, and nothing may be called saved that is not.

import assert from "node:assert/strict";
import { gunzipSync } from "node:zlib";
import type { Page } from "playwright-core";
import { address } from "./site.js";
import { click, downloaded, enter, file, isIdle, isSaved, shows, visit } from "./visit.js";

async function anotherTab(page: Page): Promise<Page> {
  const tab = await page.context().newPage();
  await tab.goto(address);
  await shows(tab, "workspace $");
  return tab;
}

async function runAndSave(page: Page, script: string, mark: string): Promise<void> {
  await page.bringToFront();
  await enter(page, `${script}; echo ${mark}-$?`);
  await shows(page, new RegExp(`^${mark}-0`));
  await isIdle(page);
  await isSaved(page);
}

const upload = (page: Page, files: Record<string, string>) =>
  page
    .locator("#upload-input")
    .setInputFiles(
      Object.entries(files).map(([name, text]) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) })),
    );

visit("two tabs keep each other's files, and both versions of one that both changed", async (first) => {
  // Neither hears of the other's saves, so each finds out only when it saves.
  await first.context().addInitScript(() => (BroadcastChannel.prototype.postMessage = () => undefined));
  await first.reload();
  await isSaved(first);
  const second = await anotherTab(first);
  await isSaved(second);
  await runAndSave(
    first,
    "echo A > a.txt; echo A > both; mkdir -p d/e; ln -s ../../a.txt d/e/$'\\377'; rm -r data",
    "one",
  );
  await runAndSave(second, "echo B > ~/b.txt; echo B > both", "two");
  await Promise.all([first.close(), second.close()]);
  const third = await anotherTab(first);
  await enter(third, "echo $(cat a.txt ~/b.txt d/e/* both*) $(ls -d data 2>&1 | wc -w)");
  await shows(third, /^A B A B A 9/);
});

visit("another tab's files appear without a reload", async (first) => {
  const second = await anotherTab(first);
  await runAndSave(second, "touch from-second", "made");
  await first.bringToFront();
  await file(first, "from-second").waitFor();
});

visit("a session of the first release opens", async (page) => {
  await runAndSave(page, "touch kept", "made");
  await page.evaluate(async () => {
    const opening = indexedDB.open("tellin", 1);
    await new Promise((resolve) => (opening.onsuccess = resolve));
    const store = opening.result.transaction("sessions", "readwrite").objectStore("sessions");
    const reading = store.get("last") as IDBRequest<{ snapshot: Uint8Array }>;
    reading.onsuccess = () => store.put({ snapshot: reading.result.snapshot, history: ["echo recalled"] }, "last");
    await new Promise((resolve) => (store.transaction.oncomplete = resolve));
  });
  await page.reload();
  await shows(page, "workspace $");
  await runAndSave(page, "!e; test -e kept", "found");
  await shows(page, /^recalled/);
});

visit("files of a nested shell, a background job and a running command are saved", async (page) => {
  await enter(page, "(sleep 0.5; touch later) &");
  await file(page, "later").waitFor();
  await enter(page, "bash\ntouch nested; sleep 1000");
  await file(page, "nested").waitFor();
  await isSaved(page);
  await page.reload();
  await Promise.all([file(page, "later").waitFor(), file(page, "nested").waitFor()]);
});

visit("when storage is full, the page says so, warns before leaving, and recovers", async (page) => {
  await isSaved(page);
  const tools = await page.context().newCDPSession(page);
  const { origin } = new URL(address);
  await tools.send("Storage.overrideQuotaForOrigin", { origin, quotaSize: 1 << 20 });
  // A database remembers for a while how much room it had.
  await tools.send("Storage.clearDataForOrigin", { origin, storageTypes: "all" });
  await page.reload();
  await shows(page, "workspace $");
  await enter(page, "head -c 8M /dev/urandom > large");
  await page.locator("#notice", { hasText: "the browser has no room" }).waitFor();
  assert.equal(await page.locator("#saved").innerText(), "not saved");
  const warns = () => page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));
  assert.equal(await warns(), true);
  await runAndSave(page, "rm large", "removed");
  assert.equal(await warns(), false);
});

visit("a reset with unsaved edits asks once", async (page) => {
  await page.locator("#editor:enabled").fill("unsaved");
  const questions: string[] = [];
  page.on("dialog", (dialog) => questions.push(dialog.type()));
  await Promise.all([page.waitForEvent("load"), click(page, "Reset")]);
  await shows(page, "workspace $");
  assert.deepEqual(questions, ["confirm"]);
});

visit("a refused upload is named, and those after it arrive", async (page) => {
  await upload(page, { before: "1", src: "a folder has this name", after: "2" });
  await page.locator("#notice", { hasText: "Added 2 files. Left out src: Is a directory." }).waitFor();
  await file(page, "after").waitFor();
});

visit("a download has the unsaved edits, and untouched lines keep their ends", async (page) => {
  await upload(page, { mixed: "a\r\nb\nc\rd\ne\r\nf" });
  await file(page, "mixed").click();
  await page.locator("#editor:enabled").fill("A\nb\nc\nd\nnew\ne\nF");
  const expected = "A\r\nb\nc\rd\nnew\ne\r\nF";
  assert.equal(String(await downloaded(page, "Download")), expected);
  await click(page, "Save");
  await runAndSave(page, "mkdir shut; cp mixed shut; chmod 0 mixed shut", "shut");
  assert.equal(String(gunzipSync(await downloaded(page, "Download all"))).split(expected).length, 3);
});
