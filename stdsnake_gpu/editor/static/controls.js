/** Binds the commands to keys and to buttons, and lists them in the help. */

import { COMMANDS, GROUPS } from "./commands.js";
import { byId, element, icon } from "./dom.js";
import { watch } from "./store.js";

/** @type {Record<string, string>} */
const KEY_NAMES = {
  " ": "Space",
  Escape: "Esc",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "←",
  ArrowDown: "→",
};

export function startControls() {
  addEventListener("keydown", onKey);
  // A button that was clicked would otherwise keep Space and Enter for itself.
  addEventListener("click", (event) => {
    if (event.detail && event.target instanceof Element) event.target.closest("button")?.blur();
  });
  bindButtons();
  byId("shortcuts").prepend(
    ...Object.entries(GROUPS).map(([title, group]) => helpColumn(title, Object.values(group))),
  );
}

/** Such as "Ctrl+Shift+Z". Shift is not named where it only reaches a symbol. @param {KeyboardEvent} event */
function keyName({ key, ctrlKey, metaKey, shiftKey }) {
  const name = KEY_NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  const shifted = shiftKey && (key.length > 1 || /[a-z]/i.test(key));
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${shifted ? "Shift+" : ""}${name}`;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const [name, { target }] = [keyName(event), event];
  if (document.querySelector("dialog[open]")) return;
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
    if (name === "Enter" || name === "Esc") target.blur();
    return;
  }
  if (target instanceof HTMLButtonElement && (name === "Enter" || name === "Space")) return;
  const command = Object.values(COMMANDS).find(({ keys }) => keys.includes(name));
  if (!command) return;
  event.preventDefault();
  if ((command.enabled?.() ?? true) && (command.repeats || !event.repeat)) command.run(name);
}

function bindButtons() {
  const bound = [...document.querySelectorAll("button")].flatMap((button) => {
    const { command: name, icon: symbol, key } = button.dataset;
    if (symbol) button.prepend(icon(symbol));
    if (!name) return [];
    const command = COMMANDS[name];
    const own = key ?? command.keys[0];
    button.title = own ? `${command.label} (${own})` : command.label;
    if (!button.textContent) button.ariaLabel = command.label;
    button.onclick = () => command.run(own);
    return [{ button, command }];
  });
  watch(
    ["work", "picture", "structure", "queue", "draft", "tool", "playing", "gatedOnly", "bordersHidden"],
    () => {
      for (const { button, command } of bound) {
        button.disabled = !(command.enabled?.() ?? true);
        if (command.pressed) button.ariaPressed = `${command.pressed()}`;
      }
    },
  );
}

/** @param {string} title @param {(typeof COMMANDS)[string][]} commands */
function helpColumn(title, commands) {
  const rows = commands
    .filter(({ keys }) => keys.length)
    .flatMap(({ label, keys, shown = keys[0] }) => [
      element("dt", {}, label),
      element("dd", {}, ...shown.split(" ").map((key) => element("kbd", {}, key))),
    ]);
  return element("section", {}, element("h2", {}, title), element("dl", {}, ...rows));
}
