/** A border is dashed where it is hidden. */

import { drawBorder } from "./dom.js";

/** @import {Point, Shadows} from "./types.js" */

/**
 * @param {CanvasRenderingContext2D} pen @param {Point[]} ring  in the frame's pixels
 * @param {(point: Point) => Point} toScreen @param {Parameters<typeof drawBorder>[2]} style
 * @param {Shadows | null | undefined} shadows  of its structure @param {number} frame
 */
export function drawRing(pen, ring, toScreen, style, shadows, frame) {
  const isHidden = ring.map((point) => Boolean(shadows && liesInShadow(point, shadows, frame)));
  if (!isHidden.includes(true)) return drawBorder(pen, ring.map(toScreen), { ...style, closed: true });

  const closed = [...ring, ring[0]].map(toScreen);
  /** The edges that leave a hidden point, or the others. @param {boolean} hidden */
  const edges = (hidden) =>
    closed.flatMap((point, i) => {
      if (isHidden[i] === hidden) return [point];
      return isHidden[i - 1] === hidden ? [point, null] : [];
    });
  drawBorder(pen, edges(false), style);
  drawBorder(pen, edges(true), { ...style, dash: [5, 7] });
}

/** @param {Point} point @param {Shadows} shadows @param {number} frame */
function liesInShadow([x, y], { centre, pixel, arcs }, frame) {
  const degrees = (Math.atan2((y - centre[1]) * pixel[1], (x - centre[0]) * pixel[0]) * 180) / Math.PI;
  return arcs?.[frame]?.some(([start, width]) => (degrees - start + 720) % 360 <= width);
}
