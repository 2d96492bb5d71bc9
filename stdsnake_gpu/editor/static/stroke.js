/** What a freehand stroke makes of an outline. */

import { area, between, distance, edgeLengths, leastAt, resample, sum } from "./geometry.js";

/** @import {Point} from "./types.js" */

const POINTS = 192;
const CLOSED = 0.15; // a stroke whose ends are this near, as a share of its length, is a whole outline

/** @param {Point[]} stroke */
export function comesFullCircle(stroke) {
  const lengths = edgeLengths(stroke);
  return (lengths.pop() ?? 0) < CLOSED * sum(lengths);
}

/**
 * The outline with the arc beside the stroke replaced by it; or the stroke alone, if it comes full circle.
 * Null if the stroke ends too far from the outline to be joined to it.
 * @param {Point[] | undefined} outline @param {Point[]} drawn
 */
export function redrawn(outline, drawn) {
  const stroke = steadied(drawn);
  if (!outline || comesFullCircle(drawn)) return resample(withoutOverlap(stroke), POINTS);

  const even = resample(outline, POINTS);
  const candidates = [even, even.toReversed()]
    .map((ring) => wayBack(ring, stroke))
    .filter((arc) => arc.length > 0)
    .map((arc) => [...stroke, ...arc]);
  if (!candidates.length) return null;
  return resample(candidates[leastAt(candidates.map((candidate) => -area(candidate)))], POINTS);
}

/** The ring from the stroke's end round to its start, less the points that would make a step at a joint.
 * @param {Point[]} ring @param {Point[]} stroke */
function wayBack(ring, stroke) {
  const [leave, arrive] = [stroke[stroke.length - 1], stroke[0]].map((tip) => {
    const index = leastAt(ring.map((point) => distance(point, tip)));
    return { index, skipped: 1 + Math.ceil((2 * distance(ring[index], tip)) / distance(ring[0], ring[1])) };
  });
  const count = (arrive.index - leave.index + ring.length) % ring.length;
  const arc = Array.from({ length: count + 1 }, (_, i) => ring[(leave.index + i) % ring.length]);
  return arc.slice(leave.skipped, -arrive.skipped);
}

/** A loop ends where it comes nearest to its start. @param {Point[]} stroke */
function withoutOverlap(stroke) {
  const tail = Math.floor(stroke.length * 0.7);
  return stroke.slice(0, tail + leastAt(stroke.slice(tail).map((point) => distance(point, stroke[0]))));
}

/** Takes out the tremor of a hand. @param {Point[]} stroke */
function steadied(stroke) {
  return stroke.map((point, i) =>
    i > 0 && i < stroke.length - 1 ? between(point, between(stroke[i - 1], stroke[i + 1], 0.5), 0.5) : point,
  );
}
