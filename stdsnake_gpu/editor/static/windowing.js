/** The window: which grey values are drawn black and white. */

import { decimal, find } from "./dom.js";
import { about, state, update, watch } from "./store.js";

/** @import {Drag} from "./dom.js" */

const DOUBLING_PX = 200;
const CUSTOM = "Custom";

const [[firstLow, firstHigh]] = Object.values(about.windows);
const decimals = Math.max(0, 2 - Math.floor(Math.log10(firstHigh - firstLow)));

/** @param {number} level @param {number} width */
function setWindow(level, width) {
  const half = Math.max(width, 10 ** -decimals) / 2;
  if (Number.isFinite(level + half)) update({ window: [level - half, level + half] });
}

/** Sideways widens the window, and downwards darkens it. @param {PointerEvent} press @returns {Drag} */
export function dragWindow(press) {
  const [low, high] = state.window;
  return {
    move(event) {
      const [across, down] = [(event.x - press.x) / DOUBLING_PX, (event.y - press.y) / DOUBLING_PX];
      setWindow((low + high) / 2 + (down * (high - low)) / 2, (high - low) * 2 ** across);
    },
  };
}

export function startWindowing() {
  const presets = find("#window-preset", HTMLSelectElement);
  const [level, width] = ["#window-level", "#window-width"].map((id) => find(id, HTMLInputElement));
  const custom = Object.assign(new Option(CUSTOM), { hidden: true });
  presets.append(...Object.keys(about.windows).map((name) => new Option(name)), custom);
  presets.onchange = () => {
    update({ window: about.windows[presets.value] });
    presets.blur();
  };
  level.onchange = width.onchange = () => setWindow(decimal(level.value), decimal(width.value));

  watch(["window"], () => {
    const [low, high] = state.window;
    presets.value = Object.keys(about.windows).find((name) => about.windows[name] === state.window) ?? CUSTOM;
    level.value = ((low + high) / 2).toFixed(decimals);
    width.value = (high - low).toFixed(decimals);
  });
}
