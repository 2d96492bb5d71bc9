/** What the cut meets, frame by frame: its picture and the borders. The long view and the side view draw it. */

import { cutDirection, cutEnds, moveCut } from "./cut.js";
import { drawBorder } from "./dom.js";
import { crossings } from "./geometry.js";
import { Pictures } from "./pictures.js";
import { holds, ringsOf, stretchesOf } from "./queries.js";
import { state, update, watch } from "./store.js";

/** @import {Point} from "./types.js" */

const MOST_CROSSINGS = 1200; // of one border: about one for each pixel

export function startSection() {
  const pictures = new Pictures(() => {}); // the frame's picture reports a fault
  watch(["cut", "window", "overview", "offline"], () => {
    const [[x0, y0], [x1, y1]] = cutEnds();
    if (!state.overview) return;
    pictures.want({
      path: "cut",
      window: state.window,
      query: { x0, y0, x1, y1 },
      show(section) {
        state.section?.close();
        update({ section });
      },
    });
  });

  for (const slider of document.querySelectorAll("input")) {
    if (!slider.matches(".cut-angle")) continue;
    slider.oninput = () => moveCut({ angle: slider.valueAsNumber });
    slider.onpointerup = () => slider.blur();
    watch(["cut", "overview"], () => {
      const loading = state.overview < 1 ? " · loading" : "";
      slider.valueAsNumber = state.cut.angle;
      slider.nextElementSibling?.replaceChildren(`${state.cut.angle}°${loading}`);
    });
  }
}

/**
 * @param {CanvasRenderingContext2D} pen @param {number[]} inSight
 * @param {(frame: number, share: number) => Point} place  on the canvas, of a share of the way along the cut
 */
export function drawCrossings(pen, inSight, place) {
  if (state.bordersHidden) return;
  const [{ centre, reach }, direction] = [state.cut, cutDirection()];
  const stride = Math.ceil(inSight.length / MOST_CROSSINGS);
  const thinned = inSight.filter((_, i) => i % stride === 0);
  for (const { name, colour, tracked } of state.work.structures) {
    const [outlines, excluded] = [
      state.outlines.get(name),
      [...stretchesOf("excluded", name), ...state.work.leftOut],
    ];
    const frames = tracked ? thinned : inSight;
    const met = frames.map((frame) => {
      const outline = outlines?.get(frame);
      if (!outline || excluded.some((run) => holds(run, frame))) return null;
      const all = ringsOf(outline).flatMap((ring) => crossings(ring, centre, direction) ?? []);
      return all.length ? [Math.min(...all), Math.max(...all)] : null;
    });
    for (const side of [0, 1]) {
      const points = met.map((both, i) =>
        both && Math.abs(both[side]) <= reach ? place(frames[i], 0.5 + both[side] / reach / 2) : null,
      );
      drawBorder(pen, points, { colour, width: tracked ? 1.3 : 4 });
    }
  }
}
