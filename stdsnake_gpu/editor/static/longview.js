/** The cut along the timeline: a pullback's longitudinal view, or one line of a cine loop over time. */

import { axisMapping, framesInSight } from "./axis.js";
import { byId, cleared, find } from "./dom.js";
import { gatedFrames, isPullback } from "./queries.js";
import { drawCrossings } from "./section.js";
import { about, state, watch } from "./store.js";

const canvas = find("#long-view", HTMLCanvasElement);

export function startLongView() {
  watch(["section", "crossings", "work", "visible", "gatedOnly", "bordersHidden", "layout"], () => {
    if (!canvas.clientWidth) return;
    const [{ pen, height }, x] = [cleared(canvas), axisMapping()];
    byId("long-title").textContent = isPullback() ? "Longitudinal" : "Over time";
    if (state.section) drawPicture(pen, state.section, height);
    drawCrossings(pen, framesInSight(), (frame, share) => [x(frame), share * height]);
  });
}

/** With gating, the picture runs from each end-diastolic frame straight to the next.
 * @param {CanvasRenderingContext2D} pen @param {ImageBitmap} bitmap @param {number} height */
function drawPicture(pen, bitmap, height) {
  const [x, gated] = [axisMapping(), gatedFrames()];
  pen.imageSmoothingQuality = gated ? "low" : "high";
  if (!gated) return pen.drawImage(bitmap, x(-0.5), 0, x(about.frames) - x(0), height);

  const beats = new OffscreenCanvas(gated.length, bitmap.height);
  const copier = beats.getContext("2d");
  gated.forEach((frame, i) => {
    const column = Math.floor((frame * bitmap.width) / about.frames);
    copier?.drawImage(bitmap, column, 0, 1, bitmap.height, i, 0, 1, bitmap.height);
  });
  gated.slice(1).forEach((frame, i) => {
    const [left, right] = [x(gated[i]), x(frame)].map(Math.round);
    pen.drawImage(beats, i + 0.5, 0, 1, bitmap.height, left, 0, right - left, height);
  });
}
