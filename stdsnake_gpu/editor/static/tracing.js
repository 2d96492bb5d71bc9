/** The active structure's outline on the current frame, and the edits that are made of it. */

import { clamp } from "./geometry.js";
import { goTo } from "./navigation.js";
import { submit } from "./outbox.js";
import { outlineOf, tracingText } from "./queries.js";
import { fitKnots, spline } from "./spline.js";
import { about, state, update } from "./store.js";
import { toast } from "./toast.js";

/** @import {Draft, Point} from "./types.js" */

export const LEAST_KNOTS = 3;

/** @type {WeakMap<Point[], Point[]>} */
const fitted = new WeakMap();

export const here = () => ({ structure: state.structure, frame: state.frame });

export const outlineHere = () => outlineOf(state.structure, state.frame);

export function draftHere() {
  const { draft } = state;
  return draft?.structure === state.structure && draft.frame === state.frame ? draft : null;
}

/** Whether a click adds or removes a point here. Other outlines are reshaped only by a drag. */
export const isDrawnHere = () =>
  Boolean(draftHere()) || ["traced", "unsaved"].includes(outlineHere()?.origin ?? "");

/** An open outline of another structure is saved first. @param {string} name */
export function chooseStructure(name) {
  if (name !== state.draft?.structure) finishDraft();
  update({ structure: name });
}

/** The draft's curve, or else the outline's. */
export function curveHere() {
  const draft = draftHere();
  return draft ? spline(draft.knots) : outlineHere()?.points;
}

/** The points that can be dragged. An outline that was not clicked gets some that fit it. */
export function knotsHere() {
  const outline = outlineHere();
  const known = draftHere()?.knots ?? outline?.knots;
  if (known || !outline) return known ?? [];
  const knots = fitted.get(outline.points) ?? fitKnots(outline.points);
  fitted.set(outline.points, knots);
  return knots;
}

/** On the image, and as finely as a contour is stored. @param {Point} point @returns {Point} */
export function onImage([x, y]) {
  const rounded = (/** @type {number} */ value, /** @type {number} */ size) =>
    Math.round(clamp(value, 0, size - 1) * 100) / 100;
  return [rounded(x, about.width), rounded(y, about.height)];
}

/** @param {Point[]} knots */
const clicked = (knots) => ({ points: spline(knots).map(onImage), knots: knots.map(onImage) });

/** Change the draft, or else save the outline through these knots.
 * @param {Point[]} knots @param {number} [seen] */
export function setKnots(knots, seen) {
  const draft = draftHere();
  if (draft) update({ draft: knots.length ? { ...draft, knots, undone: [] } : null });
  else if (knots.length >= LEAST_KNOTS)
    submit({ action: "trace", ...here(), ...clicked(knots), reshapes: true }, seen);
  else toast(`An outline needs ${LEAST_KNOTS} points.`);
}

/** Add a point to the draft. A draft elsewhere is finished first. @param {Point} point */
export function extendDraft(point) {
  if (!draftHere()) finishDraft();
  const draft = state.draft ?? {
    ...here(),
    knots: [],
    seen: state.work.revision,
    replaces: tracingText(here()),
  };
  update({ draft: { ...draft, knots: [...draft.knots, point], undone: [] } });
}

/** Show the draft, and take back its last point or put that back. @param {Draft} draft @param {"undo" | "redo"} action */
export function stepDraft(draft, action) {
  const points = [...draft.knots, ...(draft.undone ?? [])];
  const count = draft.knots.length + (action === "undo" ? -1 : 1);
  showDraft({ ...draft, knots: points.slice(0, count), undone: points.slice(count) });
  if (!count) update({ draft: null });
}

/** @param {Draft} draft */
function showDraft(draft) {
  update({ draft, structure: draft.structure, playing: false });
  goTo(draft.frame);
}

/** Save the draft. If it is refused, it comes back to be mended. @param {"trace" | "snap"} [action] */
export async function finishDraft(action = "trace") {
  const { draft } = state;
  update({ draft: null });
  if (!draft || draft.knots.length < LEAST_KNOTS) return;
  const { structure, frame, seen } = draft;
  const { points, knots } = clicked(draft.knots);
  const saved = await submit(
    { action, structure, frame, points, ...(action === "trace" && { knots }) },
    seen,
  );
  if (!saved && (state.draft?.knots.length ?? 0) < LEAST_KNOTS) showDraft(draft);
}

export function snapOutline() {
  const outline = outlineHere();
  if (draftHere()) finishDraft("snap");
  else if (outline)
    submit({ action: "snap", ...here(), points: outline.points.map(onImage), reshapes: true });
}
