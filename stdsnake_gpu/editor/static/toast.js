/** A passing message over the image. */

import { byId } from "./dom.js";

const SHOWN_MS = { plain: 2500, warning: 9000 };

let timer = 0;

/** @param {string} message @param {keyof typeof SHOWN_MS} [tone] */
export function toast(message, tone = "plain") {
  const box = Object.assign(byId("toast"), { textContent: message, className: tone, hidden: false });
  clearTimeout(timer);
  timer = setTimeout(() => (box.hidden = true), SHOWN_MS[tone]);
}
