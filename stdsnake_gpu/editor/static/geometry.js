/** Points, and closed polygons whose last point joins the first. */

/** @import {Point} from "./types.js" */

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {Point} a @param {Point} b */
export const distance = (a, b) => Math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2);

/** @param {Point} a @param {Point} b @param {number} share @returns {Point} */
export const between = (a, b, share) => [a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share];

/** The length of the edge that leaves each point. @param {Point[]} polygon */
export const edgeLengths = (polygon) =>
  polygon.map((point, i) => distance(point, polygon[(i + 1) % polygon.length]));

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** The index of the least value. @param {number[]} values */
export const leastAt = (values) => values.reduce((best, value, i) => (value < values[best] ? i : best), 0);

/** @param {Point[]} polygon */
export function area(polygon) {
  const crosses = polygon.map(([x, y], i) => {
    const [nextX, nextY] = polygon[(i + 1) % polygon.length];
    return x * nextY - y * nextX;
  });
  return Math.abs(sum(crosses)) / 2;
}

/** @param {Point[]} polygon @param {Point} point */
export function contains(polygon, [x, y]) {
  const crossed = polygon.filter((a, i) => {
    const b = polygon[(i + 1) % polygon.length];
    return a[1] > y !== b[1] > y && x < between(a, b, (y - a[1]) / (b[1] - a[1]))[0];
  });
  return crossed.length % 2 === 1;
}

/** The polygon's edge that is nearest to a point, and how far it is.
 * @param {Point[]} polygon @param {Point} point */
export function nearestEdge(polygon, point) {
  const gaps = polygon.map((a, i) => {
    const b = polygon[(i + 1) % polygon.length];
    const along = (point[0] - a[0]) * (b[0] - a[0]) + (point[1] - a[1]) * (b[1] - a[1]);
    return distance(point, between(a, b, clamp(along / (distance(a, b) ** 2 || 1), 0, 1)));
  });
  const index = leastAt(gaps);
  return { index, gap: gaps[index] };
}

/** `count` points at equal steps round a polygon. @param {Point[]} polygon @param {number} count */
export function resample(polygon, count) {
  const lengths = edgeLengths(polygon);
  const step = sum(lengths) / count;
  let [edge, passed] = [0, 0];
  return Array.from({ length: count }, (_, i) => {
    while (edge < polygon.length - 1 && passed + lengths[edge] < i * step) passed += lengths[edge++];
    return between(
      polygon[edge],
      polygon[(edge + 1) % polygon.length],
      (i * step - passed) / (lengths[edge] || 1),
    );
  });
}

/** @param {Point[]} points @returns {Point} */
export const mean = (points) => [
  sum(points.map(([x]) => x)) / points.length,
  sum(points.map(([, y]) => y)) / points.length,
];
