import assert from "node:assert/strict";
import { gunzipSync } from "node:zlib";
import { click, downloaded, enter, file, isIdle, isSaved, press, shows, visit } from "./visit.js";

visit("lines can be edited, recalled, completed and continued", async (page) => {
  await page.keyboard.type("cho $((6 * 7x))");
  await press(page, "ArrowLeft", "ArrowLeft", "Backspace", "Home", "e", "Enter");
  await shows(page, /^42\s*$/);
  await press(page, "ArrowUp", "ArrowLeft", "ArrowLeft", "0", "Enter");
  await shows(page, /^420\s*$/);
  await enter(page, "scri\trep\t");
  await shows(page, /^wetsuit\s+3/);
  await enter(page, "for n in 1 2; do\necho line-$n\ndone");
  await shows(page, /^line-2/);
});

visit("programs read the keyboard, and Ctrl-C ends a loop or a flood", async (page) => {
  await enter(page, "tr a-z A-Z\nquiet");
  await press(page, "Control+d");
  await shows(page, /^QUIET/);
  const endless = ["while :; do :; done", "yes started", "printf '%0900000d' 0 | sed -E 's/(0)(0*1\\1)?/x/g'"];
  for (const [index, command] of endless.entries()) {
    await enter(page, `clear; echo started; ${command}`);
    await shows(page, /^started/);
    await press(page, "Control+c");
    await enter(page, `clear; echo alive-${index}`);
    await shows(page, new RegExp(`^alive-${index}`));
  }
});

visit("every demo works", async (page) => {
  const expected = {
    Explore: /src\/shipping.js.*rates for islands/,
    Replace: "+export async function priceOf(sku) {",
    Git: "nothing to commit, working tree clean",
    Tables: /"total": ?240/,
    Python: /^median \d/,
    Explain: /^\s+warning:/,
    "bash-smart": "an order of exactly 50 ships free",
    Jobs: /^status 124/,
    "jq and awk": /^180 Lisbon/,
  };
  assert.deepEqual(await page.locator("#demos button").allInnerTexts(), Object.keys(expected));
  for (const [name, text] of Object.entries(expected)) {
    await click(page, name);
    await shows(page, text);
  }
});

visit("the agent view shows the reply within its budget", async (page) => {
  await page.getByRole("switch").check();
  await enter(page, "seq 1000");
  await page.locator("#agent-reply", { hasText: "960 lines omitted" }).waitFor();
  const reply = JSON.parse(await page.locator("#agent-reply").innerText()) as Record<string, unknown>;
  assert.deepEqual([reply.status, reply.truncated, reply.cwd], [0, true, "/workspace"]);
});

visit("files can be uploaded, edited and downloaded, and last until a reset", async (page) => {
  await page
    .locator("#upload-input")
    .setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("one\r\n") });
  await file(page, "a.txt").click();
  await page.locator("#editor:enabled").fill("one\ntwo\n");
  await click(page, "Save");
  assert.equal(String(await downloaded(page, "Download")), "one\r\ntwo\r\n");
  assert.ok(gunzipSync(await downloaded(page, "Download all")).includes("one\r\ntwo\r\n"));
  await enter(page, "kept=$(wc -c < a.txt); touch made");
  await file(page, "made").waitFor();
  await isIdle(page);
  await isSaved(page);
  await page.reload();
  await file(page, "made").waitFor();
  await enter(page, "echo size-$kept");
  await shows(page, "size-10");
  await Promise.all([page.waitForEvent("load"), click(page, "Reset")]);
  await file(page, "README.md").waitFor();
  assert.equal(await file(page, "made").count(), 0);
});

visit("a dropped file's name and contents stay text", async (page) => {
  const name = "<img src=x onerror=alert(1)>";
  await page.evaluate((name) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([name], name));
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
  }, name);
  await file(page, name).click();
  await page.getByRole("switch").check();
  await enter(page, "cat ./?img*");
  await shows(page, name);
  await page.locator("#agent-reply", { hasText: name }).waitFor();
  assert.equal(await page.locator("#editor-title").innerText(), name);
  assert.equal(await page.locator("main img").count(), 0);
});

visit(
  "a shared script is shown, and runs only when asked",
  async (page) => {
    await page.keyboard.type("echo é & touch ran");
    await click(page, "Share");
    await page.getByText("on your clipboard").waitFor();
    await page.goto(await page.evaluate(() => navigator.clipboard.readText()));
    await page.reload();
    await page.locator("#shared-script", { hasText: "echo é & touch ran" }).waitFor();
    await enter(page, "test -e ran; echo status-$?");
    await shows(page, "status-1");
    await click(page, "Run it");
    await file(page, "ran").waitFor();
  },
  { permissions: ["clipboard-read", "clipboard-write"] },
);

visit(
  "it fits a phone, follows the theme and can be left by keyboard",
  async (page) => {
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
    await page.locator("[data-theme=dark]").waitFor();
    await press(page, "Shift+Tab", "Space");
    await page.locator("#agent-panel").waitFor();
    await click(page, "Light");
    await page.reload();
    await page.locator("[data-theme=light]").waitFor();
  },
  { viewport: { width: 375, height: 700 }, colorScheme: "dark" },
);

visit("the panel of changes has each diff, and undoes", async (page) => {
  await enter(page, "sed -i 1s/^/edited/ README.md; rm scripts/*; touch new");
  await page.locator("#changes summary", { hasText: "modified README.md" }).click();
  await page.locator("#changes pre .added", { hasText: "+edited" }).waitFor();
  await page.locator("#changes summary", { hasText: "added new" }).waitFor();
  for (let left = await page.locator("#changes li").count(); left > 0; left--) {
    await page.locator("#changes button").first().click();
    await page
      .locator("#changes li")
      .nth(left - 1)
      .waitFor({ state: "detached" });
  }
  await enter(page, "scripts/rep\t");
  await shows(page, /^wetsuit\s+3/);
});
