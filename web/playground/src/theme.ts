import type { ITheme } from "@xterm/xterm";
import { element, onClick } from "./page.js";

const KEY = "tellin-theme";

const LIGHT = {
  red: "#b42318",
  green: "#0f766e",
  yellow: "#8a4b08",
  blue: "#1d5fbf",
  magenta: "#9333a8",
  cyan: "#0e7490",
};
const DARK = {
  red: "#f58a80",
  green: "#4fd1bd",
  yellow: "#e7c583",
  blue: "#82b4f7",
  magenta: "#d6a2ec",
  cyan: "#72d3e8",
};

function remembered(choice?: string): string | null {
  try {
    if (choice) localStorage.setItem(KEY, choice);
    return localStorage.getItem(KEY);
  } catch {
    // Storage is turned off, so the choice lasts for this visit.
    return null;
  }
}

/** Follows the system until the visitor chooses. `apply` gets the terminal's colours, now and on each change. */
export function setUpTheme(apply: (theme: ITheme) => void): void {
  const [root, system] = [document.documentElement, matchMedia("(prefers-color-scheme: dark)")];
  let choice = remembered();
  const update = () => {
    const isDark = choice ? choice === "dark" : system.matches;
    root.dataset.theme = isDark ? "dark" : "light";
    element("theme", HTMLButtonElement).textContent = isDark ? "Light" : "Dark";
    const colour = (name: string) => getComputedStyle(root).getPropertyValue(name);
    const [background, foreground, cursor] = [colour("--panel"), colour("--text"), colour("--accent")];
    const selectionBackground = isDark ? "#2b5a54" : "#bfe3dc";
    apply({
      ...(isDark ? DARK : LIGHT),
      background,
      foreground,
      cursor,
      selectionBackground,
      brightBlack: colour("--muted"),
    });
  };
  system.addEventListener("change", update);
  onClick("theme", () => {
    choice = root.dataset.theme === "dark" ? "light" : "dark";
    remembered(choice);
    update();
  });
  update();
}
