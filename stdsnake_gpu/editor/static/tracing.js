/** The active structure's outline on the current frame, and the edits that are made of it. */

import { area, clamp, contains, leastAt, nearestEdge } from "./geometry.js";
import { goTo } from "./navigation.js";
import { submit } from "./outbox.js";
import { outlineOf, ringsOf, tracingText } from "./queries.js";
import { fitKnots, spline } from "./spline.js";
import { about, state, update } from "./store.js";
import { toast } from "./toast.js";
import { scale } from "./viewport.js";

/** @import {Draft, Point, Ring} from "./types.js" */

export const LEAST_KNOTS = 3;
export const NEAR_PX = 36; // on the screen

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

/** The outline's ring that the pointer is near, or else its outer ring. @returns {Ring | undefined} */
export function ringHere() {
  const [outline, { pointer }] = [outlineHere(), state];
  if (!outline) return undefined;
  const rings = ringsOf(outline);
  const gaps = pointer && rings.length > 1 ? rings.map((ring) => nearestEdge(ring, pointer).gap) : [0];
  const index = Math.min(...gaps) * scale()[0] < NEAR_PX ? leastAt(gaps) : 0;
  return {
    points: rings[index],
    knots: index ? null : outline.knots,
    others: rings.toSpliced(index, 1),
    isOuter: !index && outline.origin !== "unsaved",
  };
}

/** What an edit of one ring says of the others. @param {Ring | undefined} ring */
export const besides = (ring) => (ring?.isOuter ? { reshapes: true } : { others: ring?.others });

/** The draft's curve, or else the ring's. */
export function curveHere() {
  const draft = draftHere();
  return draft ? spline(draft.knots) : ringHere()?.points;
}

/** The points that can be dragged. An outline that was not clicked gets some that fit it. */
export function knotsHere() {
  const ring = ringHere();
  const known = draftHere()?.knots ?? ring?.knots;
  if (known || !ring) return known ?? [];
  const knots = fitted.get(ring.points) ?? fitKnots(ring.points);
  fitted.set(ring.points, knots);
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

/** Change the draft, or else save a ring through these knots.
 * @param {Point[]} knots @param {number} [seen] @param {Ring} [ring]  that they replace */
export function setKnots(knots, seen, ring = ringHere()) {
  const draft = draftHere();
  if (draft) update({ draft: knots.length ? { ...draft, knots, undone: [] } : null });
  else if (knots.length >= LEAST_KNOTS)
    submit({ action: "trace", ...here(), ...clicked(knots), ...besides(ring) }, seen);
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

/** Start a draft that joins the outline as a further piece, or as a hole. @param {Point} point */
export function beginPiece(point) {
  finishDraft();
  extendDraft(point);
  if (state.draft) update({ draft: { ...state.draft, adds: true }, tool: "points" });
}

/** Remove the piece or the hole that the pointer is in, with all that lies within it. */
export async function removePiece() {
  const [outline, { pointer }] = [outlineHere(), state];
  const rings = outline ? ringsOf(outline) : [];
  const around = rings.filter((ring) => pointer && contains(ring, pointer));
  const chosen = around[leastAt(around.map(area))];
  if (!chosen) return toast("Point inside the piece or the hole to remove.");
  const isWithin = (/** @type {Point[]} */ ring) =>
    area(ring) < area(chosen) && ring.filter((point) => contains(chosen, point)).length > ring.length / 2;
  const [points, ...others] = rings.filter((ring) => ring !== chosen && !isWithin(ring));
  if (!points) return toast("This is the only piece here.");
  const knots = (points === outline?.points && outline.knots) || undefined;
  if (await submit({ action: "trace", ...here(), points: points.map(onImage), knots, others }))
    toast(`Removed the ${around.length % 2 ? "piece" : "hole"}.`);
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
  const joined = draft.adds && outlineOf(structure, frame);
  const others = joined ? ringsOf(joined) : undefined;
  const saved = await submit(
    { action, structure, frame, points, others, ...(action === "trace" && { knots }) },
    seen,
  );
  if (!saved && (state.draft?.knots.length ?? 0) < LEAST_KNOTS) showDraft(draft);
}

export function snapOutline() {
  const ring = ringHere();
  if (draftHere()) finishDraft("snap");
  else if (ring) submit({ action: "snap", ...here(), points: ring.points.map(onImage), ...besides(ring) });
}
