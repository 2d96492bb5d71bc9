/** All that the page of two visits shows. `change` alters it, and everything is drawn again. */

import { clamp, leastAt } from "./geometry.js";

/** @import {Match, PairPin, Visit} from "./types.js" */

export const SIDES = [0, 1]; // left and right

const current = {
  visits: /** @type {Visit[]} */ ([]),
  match: /** @type {Match} */ (/** @type {unknown} */ (null)), // it is loaded before anything is drawn
  frames: [0, 0],
  pictures: /** @type {({frame: number, bitmap: ImageBitmap} | null)[]} */ ([null, null]),
  side: 0, // the one that the keys move; in step, the other follows
  inStep: true,
  turn: /** @type {number | null} */ (null), // of the right visit, if the user has set it
  firstPin: /** @type {PairPin | null} */ (null), // of visits that do not match, until there is a second
  zoom: 1,
  bordersHidden: false,
  saving: false,
};

/** @type {Readonly<typeof current>} */
export const pair = current;

/** @type {(() => void)[]} */
const painters = [];
let scheduled = false;

/** @param {Partial<typeof current>} changes */
export function change(changes = {}) {
  Object.assign(current, changes);
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    painters.forEach((paint) => paint());
  });
}

/** @param {() => void} paint */
export function onPaint(paint) {
  painters.push(paint);
  change();
}

export const isMatched = () => pair.match.matches.length > 0;

export const isInStep = () => pair.inStep && isMatched();

/** The two matches round a frame, and how far it lies from the first to the second.
 * @param {number} side @param {number} frame */
function matchesRound(side, frame) {
  const { matches } = pair.match;
  const before = matches.findLast(({ frames }) => frames[side] <= frame) ?? matches[0];
  const after = matches.find(({ frames }) => frames[side] >= frame) ?? before;
  const length = after.frames[side] - before.frames[side];
  return { before, after, share: length ? (frame - before.frames[side]) / length : 0 };
}

/** The other visit's frame at the same place; null outside the common segment.
 * @param {number} side @param {number} frame */
export function counterpart(side, frame) {
  const { before, after, share } = matchesRound(side, frame);
  if (frame < before.frames[side] || frame > after.frames[side]) return null;
  return Math.round(before.frames[1 - side] * (1 - share) + after.frames[1 - side] * share);
}

/** Whether a visit has nothing to show, since the other has gone beyond their common segment.
 * @param {number} side */
export const isOutside = (side) =>
  isInStep() && side !== pair.side && counterpart(pair.side, pair.frames[pair.side]) === null;

/** The degrees clockwise by which the right visit is turned to line up with the left. */
export function turnShown() {
  if (pair.turn !== null || !isMatched()) return pair.turn ?? 0;
  const { before, after, share } = matchesRound(1, pair.frames[1]);
  return wrapped((before.turn ?? 0) + share * wrapped((after.turn ?? 0) - (before.turn ?? 0)));
}

/** @param {number} degrees */
export const wrapped = (degrees) => degrees - 360 * Math.round(degrees / 360);

/** @param {number} side @param {number} wanted */
export function goTo(side, wanted) {
  const frame = clamp(Math.round(wanted), 0, pair.visits[side].frames - 1);
  const frames = pair.frames.with(side, frame);
  if (isInStep()) frames[1 - side] = counterpart(side, frame) ?? frames[1 - side];
  change({ side, frames });
}

/** The frames to step through: one for each heartbeat, and those that are pinned. @param {number} side */
function stops(side) {
  const matched = pair.match.matches.map(({ frames }) => frames[side]);
  const all = pair.visits[side].stops.filter(
    (frame) => !isInStep() || frame < matched[0] || frame > matched[matched.length - 1],
  );
  return [...all, ...matched].sort((a, b) => a - b);
}

/** @param {number} side @param {number} direction */
export function step(side, direction) {
  const [frame, all] = [pair.frames[side], stops(side)];
  goTo(side, (direction > 0 ? all.find((f) => f > frame) : all.findLast((f) => f < frame)) ?? frame);
}

/** @param {number} side @param {number} frame */
export function goToNearestStop(side, frame) {
  const all = stops(side);
  goTo(side, all[leastAt(all.map((stop) => Math.abs(stop - frame)))]);
}

/** The pin on the two frames that are chosen. */
export const pinHere = () =>
  [...pair.match.pins, pair.firstPin].find((pin) => pin && `${pin.frames}` === `${pair.frames}`) ?? null;
