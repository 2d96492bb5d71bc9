/** The smooth closed curve through a few knots: a periodic cubic spline, spaced by chord length. */

import { edgeLengths, leastAt, nearestEdge, resample, sum } from "./geometry.js";

/** @import {Point} from "./types.js" */

const LEAST_POINTS = 96;
const SWEEPS = 24; // each at least halves the error
const FIRST_KNOTS = 8;
const PLACES = 128; // where a fitted knot can lie
const TOLERANCE_PX = 0.3;
const TOLERANCE_SHARE = 1 / 600; // of the perimeter, if that is more

/** Points on the curve, equally many after each knot. @param {Point[]} knots @returns {Point[]} */
export function spline(knots) {
  if (knots.length < 3) return knots;
  const chords = edgeLengths(knots).map((length) => Math.max(length, 1e-3));
  const [x, y] = [0, 1].map((axis) =>
    interpolant(
      knots.map((knot) => knot[axis]),
      chords,
    ),
  );
  const steps = Math.max(4, Math.ceil(LEAST_POINTS / knots.length));
  return knots.flatMap((_, piece) =>
    Array.from(
      { length: steps },
      (_, step) => /** @type {Point} */ ([x(piece, step / steps), y(piece, step / steps)]),
    ),
  );
}

/** One coordinate of the curve. Its second derivatives are found by Gauss-Seidel sweeps.
 * @param {number[]} values @param {number[]} chords @returns {(piece: number, t: number) => number} */
function interpolant(values, chords) {
  const count = values.length;
  const slopes = values.map((value, i) => (values[(i + 1) % count] - value) / chords[i]);
  const bends = values.map(() => 0);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (let i = 0; i < count; i++) {
      const [before, after] = [(i + count - 1) % count, (i + 1) % count];
      const pull =
        6 * (slopes[i] - slopes[before]) - chords[before] * bends[before] - chords[i] * bends[after];
      bends[i] = pull / (2 * (chords[before] + chords[i]));
    }
  }
  return (piece, t) => {
    const [next, s] = [(piece + 1) % count, 1 - t];
    const bow = (s ** 3 - s) * bends[piece] + (t ** 3 - t) * bends[next];
    return s * values[piece] + t * values[next] + (bow * chords[piece] ** 2) / 6;
  };
}

/** The knots with one more, in the piece of the curve that is nearest to it.
 * @param {Point[]} knots @param {Point} point */
export function withKnot(knots, point) {
  const curve = spline(knots);
  const index = Math.floor((nearestEdge(curve, point).index * knots.length) / curve.length) + 1;
  return { knots: knots.toSpliced(index, 0, point), index };
}

/** Few knots whose spline follows a polygon: the piece that strays most is halved until none strays.
 * @param {Point[]} polygon */
export function fitKnots(polygon) {
  const even = resample(polygon, 2 * PLACES);
  const tolerance = Math.max(TOLERANCE_PX, sum(edgeLengths(polygon)) * TOLERANCE_SHARE);
  const places = Array.from({ length: FIRST_KNOTS }, (_, i) => (i * even.length) / FIRST_KNOTS);
  for (;;) {
    const knots = places.map((place) => even[place]);
    const curve = spline(knots);
    const steps = curve.length / knots.length;
    const strays = places.map((place, i) => {
      const targets = even.slice(place, places[i + 1]);
      const piece = [...curve.slice(i * steps, (i + 1) * steps), knots[(i + 1) % knots.length]];
      const thereAndBack = [...piece, ...piece.toReversed()];
      return targets.length > 2
        ? Math.max(...targets.map((point) => nearestEdge(thereAndBack, point).gap))
        : 0;
    });
    const worst = leastAt(strays.map((stray) => -stray));
    if (strays[worst] <= tolerance) return knots;
    places.splice(worst + 1, 0, (places[worst] + (places[worst + 1] ?? even.length)) / 2);
  }
}
