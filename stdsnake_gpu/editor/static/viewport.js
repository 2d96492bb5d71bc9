/** Where the image lies on the screen. Screen points are in CSS pixels from the canvas's corner. */

import { find } from "./dom.js";
import { clamp } from "./geometry.js";
import { about, MIDDLE, state, update } from "./store.js";

/** @import {Point} from "./types.js" */

const ZOOMS = /** @type {const} */ ([0.5, 40]);

export const canvas = find("#image", HTMLCanvasElement);

/** Screen pixels to an image pixel, along x and y. They differ if the pixels are not square.
 * @returns {Point} */
export function scale() {
  const [wide, tall] = state.work.calibration.pixel_mm ?? [1, 1];
  const fit = Math.min(
    canvas.clientWidth / (about.width * wide),
    canvas.clientHeight / (about.height * tall),
  );
  return [fit * wide * state.view.zoom, fit * tall * state.view.zoom];
}

/** @returns {(point: Point) => Point} */
export function screenMapping() {
  const [[sx, sy], [cx, cy]] = [scale(), state.view.centre];
  const [left, top] = [canvas.clientWidth / 2 - cx * sx, canvas.clientHeight / 2 - cy * sy];
  return ([x, y]) => [left + x * sx, top + y * sy];
}

/** The image point under the mouse. @param {MouseEvent} event @returns {Point} */
export function pointOf(event) {
  const [box, [sx, sy], [cx, cy]] = [canvas.getBoundingClientRect(), scale(), state.view.centre];
  return [
    cx + (event.clientX - box.x - box.width / 2) / sx,
    cy + (event.clientY - box.y - box.height / 2) / sy,
  ];
}

/** Move the image so that `point` comes to where `target` is now. @param {Point} point @param {Point} target */
export function pan(point, target) {
  const { centre, zoom } = state.view;
  const x = clamp(centre[0] + point[0] - target[0], 0, about.width);
  const y = clamp(centre[1] + point[1] - target[1], 0, about.height);
  update({ view: { centre: [x, y], zoom } });
}

/** @param {number} factor @param {Point} [fixed]  the image point that stays in its place */
export function zoomBy(factor, fixed = state.pointer ?? state.view.centre) {
  const { centre, zoom: before } = state.view;
  const zoom = clamp(before * factor, ...ZOOMS);
  const [x, y] = [0, 1].map((axis) => fixed[axis] + ((centre[axis] - fixed[axis]) * before) / zoom);
  update({ view: { centre: [x, y], zoom } });
}

export function fit() {
  update({ view: { centre: MIDDLE, zoom: 1 }, visible: { first: 0, last: about.frames - 1 } });
}
