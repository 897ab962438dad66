// Drives the built site in Chromium. `CHROMIUM` names the browser if it is not on PATH.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { chromium } from "playwright-core";
import type { BrowserContextOptions, Page } from "playwright-core";
import { address, findProgram } from "./site.js";

const executablePath = findProgram("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]);
const browser = await chromium.launch({ executablePath });
after(() => browser.close());

/** Every visit also checks that the page throws nothing, raises no alert and stays at its origin. */
export function visit(name: string, body: (page: Page) => Promise<void>, options: BrowserContextOptions = {}) {
  test(name, async () => {
    const context = await browser.newContext({ viewport: { width: 1400, height: 1000 }, ...options });
    context.setDefaultTimeout(60_000);
    const [page, faults] = [await context.newPage(), [] as string[]];
    context.on("request", (request) => request.url().startsWith(address) || faults.push(request.url()));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("dialog", (dialog) => {
      if (dialog.type() === "alert") faults.push("an alert");
      void dialog.accept();
    });
    try {
      await page.goto(address);
      await shows(page, "workspace $");
      await body(page);
      assert.deepEqual(faults, []);
    } finally {
      await context.close();
    }
  });
}

export async function shows(page: Page, text: string | RegExp): Promise<void> {
  try {
    await page.locator(".xterm-rows > div").filter({ hasText: text }).first().waitFor();
  } catch {
    assert.fail(`the terminal lacks ${String(text)}:\n${await page.locator(".xterm-rows").innerText()}`);
  }
}

export const press = async (page: Page, ...keys: string[]) => {
  for (const key of keys) await page.keyboard.press(key);
};
export const enter = (page: Page, text: string) => page.locator(".xterm textarea").pressSequentially(`${text}\n`);
export const click = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();
export const file = (page: Page, name: string) => page.getByRole("treeitem", { name, exact: true });

export async function downloaded(page: Page, button: string): Promise<Buffer> {
  const [download] = await Promise.all([page.waitForEvent("download"), click(page, button)]);
  return readFileSync(await download.path());
}

export const isSaved = (page: Page) => page.locator("#saved", { hasText: /^saved$/ }).waitFor();
export const isIdle = (page: Page) => page.locator("#stop").waitFor({ state: "hidden" });
