/** The frame axis that the long view and the timeline share: scrubbing, selecting and zooming along it. */

import { byId, onDrag } from "./dom.js";
import { clamp } from "./geometry.js";
import { scrubTo, showFrames } from "./navigation.js";
import { gatedFrames } from "./queries.js";
import { about, state, update, watch } from "./store.js";

/** @import {Drag} from "./dom.js" */
/** @import {Run} from "./types.js" */

const LEAST_VISIBLE = 10;
const GLOW_MS = 1200; // of the frames that an edit changed
const INSET_PX = 7; // so that a mark on the first or the last frame shows whole

const tracks = byId("tracks");

/** From a frame to the middle of its column, in CSS pixels. @returns {(frame: number) => number} */
export function axisMapping() {
  const { first, last } = state.visible;
  const perFrame = (tracks.clientWidth - 2 * INSET_PX) / (last - first + 1);
  return (frame) => INSET_PX + (frame - first + 0.5) * perFrame;
}

/** The frames to draw: those in sight and one more on each side, or the gated ones. */
export function framesInSight() {
  const first = Math.max(Math.floor(state.visible.first) - 1, 0);
  const last = Math.min(Math.ceil(state.visible.last) + 1, about.frames - 1);
  return gatedFrames() ?? Array.from({ length: last - first + 1 }, (_, i) => first + i);
}

/** @param {MouseEvent} event */
function frameOf(event) {
  const [{ first, last }, x] = [state.visible, axisMapping()];
  return clamp((event.clientX - tracks.getBoundingClientRect().x - x(0)) / (x(1) - x(0)), first, last);
}

export function startAxis() {
  onDrag(tracks, (press) => (press.shiftKey ? select(press) : scrub(press)));
  tracks.addEventListener("wheel", zoom, { passive: false });

  const [playhead, selection, changed] = ["playhead", "selection", "changed"].map(byId);
  watch(["frame", "visible", "layout"], () => (playhead.style.translate = `${axisMapping()(state.frame)}px`));
  watch(["selection", "visible", "layout"], () => lay(selection, state.selection));
  watch(["changed"], () => {
    lay(changed, state.changed);
    changed.animate({ opacity: [0.2, 0] }, GLOW_MS);
  });
}

/** Stretch a band over some frames. @param {HTMLElement} band @param {Run | null} run */
function lay(band, run) {
  band.hidden = !run;
  if (!run) return;
  const x = axisMapping();
  band.style.left = `${x(run.first - 0.5)}px`;
  band.style.width = `${x(run.last + 1) - x(run.first)}px`;
}

/** @param {PointerEvent} press @returns {Drag} */
function scrub(press) {
  const move = (/** @type {PointerEvent} */ event) => scrubTo(frameOf(event));
  update({ playing: false });
  move(press);
  return { move };
}

/** A drag selects what it covers, and a click selects from the current frame.
 * @param {PointerEvent} press @returns {Drag} */
function select(press) {
  const cover = (/** @type {number[]} */ ...ends) => {
    const [first, last] = ends.map(Math.round).sort((a, b) => a - b);
    update({ selection: { first, last } });
  };
  cover(state.frame, frameOf(press));
  return { move: (event) => cover(frameOf(press), frameOf(event)) };
}

/** Up and down zooms about the pointer, and sideways scrolls. @param {WheelEvent} event */
function zoom(event) {
  event.preventDefault();
  const [{ first, last }, fixed] = [state.visible, frameOf(event)];
  const before = Math.max(last - first, 1);
  const length = clamp(before * 2 ** (event.deltaY / 300), LEAST_VISIBLE, about.frames - 1);
  showFrames(
    fixed - ((fixed - first) * length) / before + (event.deltaX / tracks.clientWidth) * length,
    length,
  );
}
