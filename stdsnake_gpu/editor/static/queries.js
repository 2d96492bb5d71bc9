/** Questions about the state that several views ask. */

import { about, state } from "./store.js";

/** @import {Outline, Place, Point, Run} from "./types.js" */

export const activeStructure = () => state.work.structures.find(({ name }) => name === state.structure);

export const isTracked = () => state.work.structures.some(({ tracked }) => tracked);

export const hasOutlines = () => state.outlines.size > 0;

/** What the server says of the sequence's kind. */
export const theKind = () => about.kinds[state.work.settings.kind];

export const isPullback = () => theKind().has_catheter;

/** Whether the user can see the borders of the current frame, and so may change them. */
export const bordersOnShow = () =>
  !state.playing && !state.bordersHidden && state.picture?.frame === state.frame;

/** The word for one image of this sequence. */
export const frameWord = () => (about.slices ? "slice" : theKind().frame);

/** The phase and the slice of a heart's frame. @param {number} frame */
export const placeOf = (frame) => [Math.floor(frame / (about.slices ?? 1)), frame % (about.slices ?? 1)];

/** Such as "slice 3", or "phase 2, slices 0–4" of a heart. @param {number} first */
export function frameName(first, last = first) {
  if (about.slices) return runText({ first, last });
  return `${frameWord()}${last > first ? "s" : ""} ${runText({ first, last })}`;
}

/** The selection, or else the current frame. @returns {Run} */
export const chosenRun = () => state.selection ?? { first: state.frame, last: state.frame };

/** The frames that are shown, if not all are. */
export const gatedFrames = () => (state.gatedOnly && state.work.gated.length ? state.work.gated : null);

/** @param {Run} run @param {number} frame */
export const holds = ({ first, last }, frame) => first <= frame && frame <= last;

/** @param {Run} run */
export function runText({ first, last }) {
  if (!about.slices) return first === last ? `${first}` : `${first}–${last}`;
  const [[phase, slice], [lastPhase, lastSlice]] = [first, last].map(placeOf);
  if (phase < lastPhase) return `phase ${phase}, slice ${slice} to phase ${lastPhase}, slice ${lastSlice}`;
  return `phase ${phase}, slice${last > first ? `s ${slice}–` : " "}${lastSlice}`;
}

/** Whether the user has yet to choose between their waiting edits and another's change. */
export const isInConflict = () => state.failure?.seen !== undefined;

/** An outline as the user last left it, saved or not. In a conflict, it is the other side's.
 * @param {string} name @param {number} frame @returns {Outline | undefined} */
export function outlineOf(name, frame) {
  const stored = state.outlines.get(name)?.get(frame);
  for (const { edit } of isInConflict() ? [] : state.queue.toReversed()) {
    if ("points" in edit && edit.structure === name && edit.frame === frame) {
      return {
        origin: "unsaved",
        points: edit.points,
        knots: edit.knots,
        others: edit.others ?? (edit.reshapes ? stored?.others : null),
      };
    }
  }
  return stored;
}

/** @param {{points: Point[], others?: Point[][] | null}} outline */
export const ringsOf = ({ points, others }) => [points, ...(others ?? [])];

/** The same for the same rings, in any order. @param {Point[][]} rings */
export const ringsText = (rings) => rings.map(String).sort().join(" ");

/** What a person has put in a place, as text to compare; empty for a tracked contour. @param {Place} place */
export function tracingText({ structure, frame }) {
  const outline = outlineOf(structure, frame);
  return outline && outline.origin !== "tracked" ? ringsText(ringsOf(outline)) : "";
}

/** The frames, in order, on which a structure's outline is one of these.
 * @param {string} name @param {(outline: Outline) => boolean} [isWanted] */
export function framesWith(name, isWanted = () => true) {
  /** @type {number[]} */
  const frames = [];
  state.outlines.get(name)?.forEach((outline, frame) => isWanted(outline) && frames.push(frame));
  return frames.sort((a, b) => a - b);
}

/** The frames on which a person drew any structure, or this one. @param {string} [name] */
export function tracedFrames(name) {
  const traced = (name ? [name] : [...state.outlines.keys()]).flatMap((structure) =>
    framesWith(structure, ({ origin }) => origin === "traced" || origin === "imported"),
  );
  return [...new Set(traced)].sort((a, b) => a - b);
}

/** @param {"doubtful" | "excluded"} kind @param {string} name */
export function stretchesOf(kind, name) {
  const all = kind === "doubtful" ? state.work.doubtful : state.work.decisions.exclusions;
  return all.filter(({ structure }) => structure === name);
}

/** Why a border is doubtful or excluded on a frame, if it is.
 * @param {"doubtful" | "excluded"} kind @param {string} name @param {number} frame */
export const reasonAt = (kind, name, frame) =>
  stretchesOf(kind, name).find((run) => holds(run, frame))?.reason;

/** The stretch round a frame that is left out as not vessel, if there is one. @param {number} frame */
export const leftOutAt = (frame) => state.work.leftOut.find((run) => holds(run, frame));

export const lengthUnit = () => (state.work.calibration.pixel_mm ? "mm" : "px");

export const areaUnit = () => `${lengthUnit()}²`;

/** Whether everything is tracked, and no contour could change a number. */
export const isReviewed = () =>
  isTracked() &&
  state.work.suggested === null &&
  !state.work.doubtful.length &&
  !state.work.untracked?.length;

/** @param {string} name */
export const labelOf = (name) =>
  state.work.structures.find((structure) => structure.name === name)?.label ?? name;
