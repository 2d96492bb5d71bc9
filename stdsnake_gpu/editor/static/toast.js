/** A passing message over the image. */

import { byId } from "./dom.js";

const SHOWN_MS = { plain: 2500, warning: 9000 };

const box = byId("toast");
let timer = 0;

/** @param {string} message @param {keyof typeof SHOWN_MS} [tone] */
export function toast(message, tone = "plain") {
  Object.assign(box, { textContent: message, className: tone, hidden: false });
  clearTimeout(timer);
  timer = setTimeout(() => (box.hidden = true), SHOWN_MS[tone]);
}

/** A function that hides the warning now on show, and leaves any later message alone. */
export function warningDismisser() {
  const shown = timer;
  return () => {
    if (timer === shown && box.className === "warning") box.hidden = true;
  };
}
