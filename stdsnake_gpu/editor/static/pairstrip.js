/** Each visit's areas along its own frames, one above the other, with a line for each match between them. */

import { cleared, drawLine, find, onDrag, themed } from "./dom.js";
import { change, goToNearestStop, isOutside, onPaint, pair, SIDES } from "./pairstate.js";

/** @import {PairPin, Point} from "./types.js" */

const [MARGIN, LINKS] = [14, 0.24]; // in pixels; and the share of the height that lies between the visits

const canvas = find("#strip", HTMLCanvasElement);

/** Both visits have the same pixels to a frame. */
const perFrame = () => (canvas.clientWidth - 2 * MARGIN) / Math.max(...pair.visits.map((v) => v.frames - 1));

/** @param {number} frame */
const across = (frame) => MARGIN + frame * perFrame();

/** The top and the bottom of a visit's band. @param {number} side @returns {[number, number]} */
function band(side) {
  const [all, height] = [canvas.clientHeight, (canvas.clientHeight * (1 - LINKS)) / 2];
  return side ? [all - height, all] : [0, height];
}

export function startStrip() {
  new ResizeObserver(() => change()).observe(canvas);
  onDrag(canvas, (press) => {
    const side = Number(press.offsetY > canvas.clientHeight / 2);
    const move = (/** @type {PointerEvent} */ event) =>
      goToNearestStop(side, (event.offsetX - MARGIN) / perFrame());
    move(press);
    return { move };
  });
  onPaint(draw);
}

function draw() {
  const { pen, width } = cleared(canvas);
  const largest = pair.visits.map(({ borders, stops }) =>
    Math.max(...borders.flatMap(({ areas }) => stops.map((frame) => areas[frame] ?? 0))),
  );
  for (const side of SIDES) {
    const [{ key, borders, stops, unit }, [top, bottom]] = [pair.visits[side], band(side)];
    const most = unit === pair.visits[1 - side].unit ? Math.max(...largest) : largest[side];
    pen.fillStyle = themed("ground");
    pen.fillRect(0, top, width, bottom - top);
    for (const { colour, areas } of borders) {
      const points = stops.map((frame) => {
        const area = areas[frame];
        const down = bottom - ((area ?? 0) / most) * (bottom - top - 20);
        return area === null ? null : /** @type {Point} */ ([across(frame), down]);
      });
      drawLine(pen, points, { colour, width: 1.4 });
    }
    pen.fillStyle = themed("muted");
    pen.fillText(`${key}: area, ${unit}²`, MARGIN, top + 10);
  }

  const { matches, pins, landmarks } = pair.match;
  for (const match of matches) drawLine(pen, linkOf(match).slice(1, 3), { colour: themed("faint") });
  for (const pin of landmarks) drawLine(pen, linkOf(pin), { colour: themed("good"), width: 2 });
  for (const pin of pins) drawLine(pen, linkOf(pin), { colour: themed("warning"), width: 2 });
  if (pair.firstPin) drawLine(pen, linkOf(pair.firstPin), { colour: themed("warning"), dash: [4, 4] });
  const chosen = linkOf(pair).map((point, i) => (isOutside(Math.floor(i / 2)) ? null : point));
  drawLine(pen, chosen, { colour: "#fff" });
}

/** Down through the upper visit, across to the lower one, and down through that.
 * @param {{frames: PairPin["frames"] | number[]}} pin @returns {Point[]} */
const linkOf = ({ frames }) =>
  SIDES.flatMap((side) => band(side).map((y) => /** @type {Point} */ ([across(frames[side]), y])));
