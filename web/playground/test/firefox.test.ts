// The same site in a stock Firefox, over WebDriver BiDi. `FIREFOX` names the browser if it is not on PATH.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import puppeteer from "puppeteer-core";
import { address, findProgram } from "./site.js";

test("in Firefox, commands run and stop, and files last", async (context) => {
  const executablePath = findProgram("FIREFOX", ["firefox", "firefox-esr"]);
  const browser = await puppeteer.launch({ browser: "firefox", executablePath, timeout: 120_000 });
  context.after(() => browser.close());
  const [page, faults] = [await browser.newPage(), [] as unknown[]];
  page.on("pageerror", (error) => faults.push(error));
  // The page's policy forbids the `eval` that Puppeteer's own waits use.
  const has = async (selector: string, pattern: string) => {
    let texts: string[] = [];
    for (const end = Date.now() + 120_000; Date.now() < end;) {
      await setTimeout(100);
      texts = await page.evaluate(
        (selector) => [...document.querySelectorAll(selector)].map((found) => found.textContent),
        selector,
      );
      if (texts.some((text) => new RegExp(pattern).test(text))) return;
    }
    assert.fail(`${selector} lacks ${pattern}:\n${texts.join("\n")}`);
  };
  const shows = (pattern: string) => has(".xterm-rows > div", pattern);

  await page.goto(address);
  await shows("workspace.\\$");
  await page.type(".xterm textarea", "seq 3 | tac > made; echo begun; while :; do :; done\n");
  await shows("^begun");
  await page.click("#stop");
  await has("#stop[hidden]", "Stop");
  await page.type(".xterm textarea", "echo status-$?\n");
  await shows("^status-130");
  await has("#changes summary", "added made");
  await has("#saved", "^saved$");
  await page.reload();
  await shows("workspace.\\$");
  await page.type(".xterm textarea", "paste -sd+ made\n");
  await shows("^3\\+2\\+1");
  // Which of the two depends on its version.
  await page.type(".xterm textarea", "python -c 'print(6*7)'\n");
  await shows("^42|^python: it needs WebAssembly's JSPI");
  assert.deepEqual(faults, []);
});
