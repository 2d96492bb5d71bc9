/** What the cut meets, frame by frame: its picture and the borders. The long view and the side view draw it. */

import { getCrossings } from "./api.js";
import { cutEnds, moveCut } from "./cut.js";
import { drawBorder } from "./dom.js";
import { Pictures } from "./pictures.js";
import { state, update, watch } from "./store.js";

/** @import {Point} from "./types.js" */

const MOST_CROSSINGS = 1200; // of one border: about one for each pixel

export function startSection() {
  followCrossings();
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
  const stride = Math.ceil(inSight.length / MOST_CROSSINGS);
  const thinned = inSight.filter((_, i) => i % stride === 0);
  for (const { name, colour, tracked } of state.work.structures) {
    for (const shares of state.crossings.get(name) ?? []) {
      const points = (tracked ? thinned : inSight).map((frame) => {
        const share = shares[frame] ?? -1;
        return share >= 0 && share <= 1 ? place(frame, share) : null;
      });
      drawBorder(pen, points, { colour, width: tracked ? 1.3 : 4 });
    }
  }
}

/** Asks again whenever the cut or the work changes, with one request under way at a time. */
function followCrossings() {
  let [asking, outdated] = [false, false];
  watch(["cut", "work", "offline"], async () => {
    if (state.beforePreview) return; // the server has only what is saved, and is busy saving
    outdated = true;
    while (outdated && !asking) {
      [asking, outdated] = [true, false];
      const crossings = await getCrossings(cutEnds()).catch(() => null); // the status line reports a fault
      asking = false;
      if (crossings) update({ crossings: new Map(crossings) });
    }
  });
}
