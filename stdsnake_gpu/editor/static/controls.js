/** Binds the commands to keys and to buttons, and lists them in the help. */

import { COMMANDS, GROUPS } from "./commands.js";
import { byId, element, icon } from "./dom.js";
import { helpRow, keyName } from "./keys.js";
import { bordersOnShow } from "./queries.js";
import { about, state, watch } from "./store.js";
import { toast } from "./toast.js";

/** @import {Command} from "./commands.js" */

/** @type {Record<string, string>} Elsewhere, these two do as the left and the right arrow do. */
const HEART_KEYS = { ArrowUp: "↑", ArrowDown: "↓" };

export function startControls() {
  addEventListener("keydown", onKey);
  // A button that was clicked would otherwise keep Space and Enter for itself. It loses the focus before it
  // acts, or a dialog that it opens would hand the focus back.
  const blurButton = (/** @type {MouseEvent} */ { detail, target }) =>
    detail && target instanceof Element && target.closest("button")?.blur();
  addEventListener("click", blurButton, { capture: true });
  bindButtons();
  byId("shortcuts").prepend(
    ...Object.entries(GROUPS).map(([title, group]) => helpColumn(title, Object.values(group))),
  );
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (document.querySelector("dialog[open]")) return;
  // A dialog that has just closed keeps the focus until the next screen frame.
  const target = event.target instanceof Element && event.target.closest("dialog") ? null : event.target;
  const name = (about.slices && HEART_KEYS[event.key]) || keyName(event);
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
    if ((name === "Enter" && !target.form) || name === "Esc") target.blur();
    return;
  }
  if (target instanceof HTMLButtonElement && (name === "Enter" || name === "Space")) return;
  const command = Object.values(COMMANDS).find(({ keys }) => keys.includes(name));
  if (!command) return;
  event.preventDefault();
  if ((command.enabled?.() ?? true) && (command.repeats || !event.repeat)) run(command, name);
}

/** A key that comes before its frame's picture does nothing. @param {Command} command @param {string} key */
function run(command, key) {
  if (!command.needsSight || bordersOnShow()) command.run(key);
  else if (state.bordersHidden) toast("Nothing was changed, since the borders are hidden. H shows them.");
  else if (state.playing) toast("Nothing was changed, since the sequence is playing. Space pauses it.");
}

function bindButtons() {
  const bound = [...document.querySelectorAll("button")].flatMap((button) => {
    const { command: name, icon: symbol, key } = button.dataset;
    if (symbol) button.prepend(icon(symbol));
    if (!name) return [];
    const command = COMMANDS[name];
    const shortcut = key ?? command.keys[0];
    button.title = shortcut ? `${command.label} (${shortcut})` : command.label;
    if (!button.textContent) button.ariaLabel = command.label;
    button.onclick = () => run(command, shortcut);
    return [{ button, command }];
  });
  watch(
    [
      "work",
      "picture",
      "structure",
      "queue",
      "draft",
      "candidates",
      "tool",
      "playing",
      "gatedOnly",
      "bordersHidden",
    ],
    () => {
      for (const { button, command } of bound) {
        button.disabled = !(command.enabled?.() ?? true);
        if (command.pressed) button.ariaPressed = `${command.pressed()}`;
      }
    },
  );
}

/** @param {string} title @param {Command[]} commands */
function helpColumn(title, commands) {
  const rows = commands.filter(({ keys }) => keys.length).flatMap(helpRow);
  return element("section", {}, element("h2", {}, title), element("dl", {}, ...rows));
}
