/** A stack seen from the side, in its true proportions and with the head up. */

import { cutDirection } from "./cut.js";
import { cleared, drawLine, find, onDrag } from "./dom.js";
import { goTo } from "./navigation.js";
import { drawCrossings } from "./section.js";
import { about, state, watch } from "./store.js";

/** @import {Point} from "./types.js" */

const MARGIN_PX = 40;

const canvas = find("#side-view", HTMLCanvasElement);

export function startSideView() {
  watch(["section", "work", "frame", "bordersHidden", "layout"], draw);
  onDrag(canvas, (press) => {
    const move = (/** @type {PointerEvent} */ event) => {
      const [[, first], [, second]] = [0, 1].map((frame) => placing()(frame, 0));
      goTo((event.offsetY - first) / (second - first));
    };
    move(press);
    return { move };
  });
}

/** The cut's height over its width. Without a calibration it is shown square. */
function proportion() {
  const [{ positions, calibration }, [dx, dy]] = [state.work, cutDirection()];
  if (!positions || !calibration.pixel_mm) return 1;
  const width = 2 * state.cut.reach * Math.hypot(dx * calibration.pixel_mm[0], dy * calibration.pixel_mm[1]);
  return (positions[about.frames - 1] * about.frames) / (about.frames - 1) / width || 1;
}

/** @returns {(frame: number, share: number) => Point} */
function placing() {
  const [{ clientWidth, clientHeight }, ratio] = [canvas, proportion()];
  const width = Math.min(clientWidth - MARGIN_PX, (clientHeight - 2 * MARGIN_PX) / ratio);
  const height = width * ratio * (about.feetFirst ? -1 : 1);
  return (frame, share) => [
    clientWidth / 2 + (share - 0.5) * width,
    clientHeight / 2 + ((frame + 0.5) / about.frames - 0.5) * height,
  ];
}

function draw() {
  if (!canvas.clientWidth) return;
  const [{ pen }, place] = [cleared(canvas), placing()];
  if (state.section) {
    // The picture has a column for each frame, so it is drawn transposed.
    const [[left, top], [right, bottom]] = [place(-0.5, 0), place(about.frames - 0.5, 1)];
    pen.save();
    pen.transform(0, bottom - top, right - left, 0, left, top);
    pen.drawImage(state.section, 0, 0, 1, 1);
    pen.restore();
  }
  drawCrossings(pen, [...Array(about.frames).keys()], place);
  drawLine(pen, [place(state.frame, -0.03), place(state.frame, 1.03)], { colour: "#fff", alpha: 0.7 });
}
