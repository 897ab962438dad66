// The terminal, as a person uses it.

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { click, enter, isIdle, isSaved, press, shows, visit } from "./visit.js";

const lastLine = async (page: Page) =>
  (await page.locator(".xterm-rows").innerText()).trim().split("\n").at(-1)?.trim();
const hasFocus = (page: Page) => page.locator(".xterm textarea").evaluate((area) => area === document.activeElement);

visit("a nested shell has Tab, history and arrows, and outlives Ctrl-C", async (page) => {
  await enter(page, "bash\ncd data\necho lvel-$SHLVL");
  await shows(page, /^lvel-2/);
  await press(page, "ArrowUp", "Home", ...Array<string>(6).fill("ArrowRight"), "e", "Enter");
  await shows(page, /^level-2/);
  await enter(page, "echo ord\t; sleep 1000");
  await shows(page, /^orders.csv/);
  await press(page, "Control+c");
  await enter(page, "echo $?-$SHLVL");
  await shows(page, /^130-2/);
  await press(page, "Control+c");
  await enter(page, "echo still-$SHLVL");
  await shows(page, /^still-2/);
  await press(page, "Control+d");
  await enter(page, "echo back-$SHLVL");
  await shows(page, /^back-1/);
});

visit("Ctrl-C and Stop give 130, run a trap, and leave the focus", async (page) => {
  for (const [name, interrupt] of Object.entries({
    key: () => press(page, "Control+c"),
    stop: () => click(page, "Stop"),
  })) {
    await enter(page, `clear; trap - INT; echo ${name}; sleep 1000`);
    await shows(page, new RegExp(`^${name}`));
    await interrupt();
    await isIdle(page);
    assert.equal(await hasFocus(page), true);
    await enter(page, "echo status-$?; trap 'echo trapped-$((1+1))' INT; sleep 1000");
    await shows(page, /^status-130/);
    await interrupt();
    await shows(page, "trapped-2");
    await isIdle(page);
  }
});

visit(
  "with text selected, Ctrl-C copies, and then interrupts",
  async (page) => {
    await enter(page, "clear; echo chosen; sleep 1000");
    await shows(page, /^chosen/);
    await page.locator(".xterm-screen").dblclick({ position: { x: 12, y: 8 } });
    await press(page, "Control+c", "Control+c");
    await isIdle(page);
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "chosen");
  },
  { permissions: ["clipboard-read", "clipboard-write"] },
);

visit("the agent view has no colours or columns", async (page) => {
  await page.getByRole("switch").check();
  await enter(page, "ls; grep --color=auto -m1 Osaka data/orders.csv");
  await page.locator("#agent-reply", { hasText: "Osaka" }).waitFor();
  const { stdout } = JSON.parse(await page.locator("#agent-reply").innerText()) as { stdout: string };
  assert.ok(stdout.includes("\ndata\nlogs\n") && !stdout.includes("\x1b"), stdout);
});

visit("history, !! and Ctrl-R work, after a reload too", async (page) => {
  await enter(page, "echo first-$((++n))\n!!");
  await shows(page, /^first-2/);
  await isIdle(page);
  await isSaved(page);
  await page.reload();
  await shows(page, "workspace $");
  await enter(page, "history");
  await shows(page, /^\s+1\s+echo first-/);
  await press(page, "Control+r", "f", "i", "r");
  await shows(page, "(reverse-i-search)`fir': echo first");
  await press(page, "Enter");
  await shows(page, /^first-3/);
});

visit("a binary file leaves nothing at the prompt", async (page) => {
  await enter(page, String.raw`clear; printf '\e[c\eZ\e[>c\e[6n\e]11;?\a\e[?1004h\e(0\e]0;open'`);
  await isIdle(page);
  await page.keyboard.type("typed");
  await shows(page, /\$ .*typed/);
  assert.equal(await lastLine(page), "workspace $ typed");
});

visit("a demo gives a half-typed command back", async (page) => {
  await page.keyboard.type("echo half");
  await click(page, "Tables");
  await shows(page, /"total": ?240/);
  await isIdle(page);
  await enter(page, "-$((1+1))");
  await shows(page, /^half-2/);
});

visit("Escape and Tab lead forward out of the terminal", async (page) => {
  await press(page, "Escape", "Tab");
  assert.equal(await page.evaluate(() => document.activeElement?.id), "upload");
});

visit("every colour can be read in both themes, and emoji take two cells", async (page) => {
  await enter(
    page,
    String.raw`clear; for n in {30..37} {90..97}; do printf '\e[%sm%s ' $n c$n; done; printf '\e[0m\n'`,
  );
  await shows(page, /^c30.*c97/);
  const contrasts = (panel: Element) => {
    const luminance = (colour: string) => {
      const linear = (colour.match(/\d+/g) ?? []).map((part) => ((Number(part) / 255 + 0.055) / 1.055) ** 2.4);
      return [0.2126, 0.7152, 0.0722].reduce((sum, weight, index) => sum + weight * (linear[index] ?? 0), 0.05);
    };
    const ground = luminance(getComputedStyle(panel).backgroundColor);
    const words = [...panel.querySelectorAll(".xterm-rows span")].filter((span) => /^c\d\d/.test(span.textContent));
    return words
      .map((span) => luminance(getComputedStyle(span).color) / ground)
      .map((ratio) => Math.max(ratio, 1 / ratio));
  };
  for (const next of ["Dark", "Light"]) {
    const found = await page.locator("#terminal-panel").evaluate(contrasts);
    assert.ok(found.length === 16 && Math.min(...found) > 4.2, String(found));
    await click(page, next);
    await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  }
  await enter(page, String.raw`printf '\U1F600\U1F680x\e[5Gy\n'`);
  await shows(page, /^😀🚀y\s*$/u);
});

visit(
  "a narrow phone has the keys that it lacks, and nothing overflows",
  async (page) => {
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
    await page.keyboard.type("echo READ");
    await page.getByRole("button", { name: "Tab", exact: true }).tap();
    await enter(page, "$((++n)); sleep 1000");
    await shows(page, /^README.md 1/);
    await page.getByRole("button", { name: "Ctrl-C" }).tap();
    await isIdle(page);
    await page.getByRole("button", { name: "Up", exact: true }).tap();
    await press(page, "Enter");
    await shows(page, /^README.md 2/);
  },
  { viewport: { width: 320, height: 640 }, hasTouch: true, isMobile: true },
);

visit("Python is fetched at first use, prompts, and can be stopped", async (page) => {
  const fetched = () =>
    page.evaluate(() => performance.getEntriesByType("resource").some(({ name }) => /python.*wasm|library/.test(name)));
  await isSaved(page);
  assert.equal(await fetched(), false);
  await enter(page, "python -q\nimport os; os.system('echo from-$((6*7))')");
  await shows(page, /^from-42/);
  assert.equal(await fetched(), true);
  await enter(page, "exit()\npython -c 'print(6*8)\nwhile True: pass'");
  await shows(page, /^48/);
  await click(page, "Stop");
  await isIdle(page);
  await enter(page, "echo status-$?");
  await shows(page, /^status-1\d\d/);
});
