/** The names of keys, and what a table of commands needs on any page. */

import { element } from "./dom.js";

/** @import {Command} from "./commands.js" */

/** @type {Record<string, string>} */
const KEY_NAMES = {
  " ": "Space",
  Escape: "Esc",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "←",
  ArrowDown: "→",
};

/** Such as "Ctrl+Shift+Z". Shift and Alt are not named where they only reach a symbol. @param {KeyboardEvent} event */
export function keyName({ key, altKey, ctrlKey, metaKey, shiftKey }) {
  const name = KEY_NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  const symbol = key.length === 1 && !/[a-z\d ]/i.test(key);
  const shifted = shiftKey && !symbol && !/^\d$/.test(key);
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${altKey && !symbol ? "Alt+" : ""}${shifted ? "Shift+" : ""}${name}`;
}

/** A command with one key for backwards and one for forwards.
 * @param {string} label @param {[string, string]} keys @param {(direction: 1 | -1) => void} run @returns {Command} */
export const bothWays = (label, keys, run) => ({
  label,
  keys,
  shown: keys.join(" "),
  repeats: true,
  run: (key) => run(key === keys[0] ? -1 : 1),
});

/** A command's row in a list of the keys. @param {Command} command */
export const helpRow = ({ label, keys, className = "", shown = keys[0] }) => [
  element("dt", { className }, label),
  element("dd", { className }, ...shown.split(" ").map((key) => element("kbd", {}, key))),
];
