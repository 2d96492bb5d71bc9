/** The commands that take more than a line. */

import { arcUnder, removeArc } from "./arctool.js";
import { goBeyondDoubts, isQueued } from "./company.js";
import { describe } from "./descriptions.js";
import { underPointer } from "./gestures.js";
import { goTo, scrubTo, stepInDepth } from "./navigation.js";
import { cancelTracking, submit } from "./outbox.js";
import { chosenRun, frameName, holds, leftOutAt } from "./queries.js";
import { about, state, update } from "./store.js";
import { toast } from "./toast.js";
import {
  draftHere,
  finishDraft,
  here,
  isDrawnHere,
  knotsHere,
  outlineHere,
  setKnots,
  stepDraft,
} from "./tracing.js";

/** @import {Place} from "./types.js" */

export function track() {
  finishDraft();
  if (state.queue.at(-1)?.edit.action !== "track") submit({ action: "track" });
}

/** Accepting one frame moves on to the next, so that the key can be pressed again and again.
 * What is accepted must be what the user sees. */
export async function accept() {
  const [run, ranged] = [chosenRun(), Boolean(state.selection)];
  if (state.tracking || state.queue.some(({ edit }) => !["accept", "note"].includes(edit.action)))
    return toast("Not accepted, since the contours may still move. Wait until the work is saved.");
  if (state.draft && holds(run, state.draft.frame)) return toast("Close or discard the open outline first.");
  const open = state.work.structures.some(
    ({ name }) =>
      state.outlines.get(name)?.get(run.first)?.origin === "tracked" ||
      state.work.flagged[name]?.includes(run.first),
  );
  if (!ranged) stepInDepth(1);
  if (!ranged && !open) return;
  if ((await submit({ action: "accept", ...run })) && ranged) {
    update({ selection: null });
    toast(`Accepted ${frameName(run.first, run.last)}.`);
  }
}

/** Gives accepted contours back to tracking. */
export async function release() {
  const run = chosenRun();
  if (!(await submit({ action: "release", ...run }))) return;
  update({ selection: null });
  toast(`Released ${frameName(run.first, run.last)}.`);
}

/** Overrules the leaving out of the selection, or else of the stretch round the current frame. */
export async function include() {
  const { first, last } = state.selection ?? leftOutAt(state.frame) ?? chosenRun();
  if (await submit({ action: "include", first, last })) update({ selection: null });
}

/** Removes the point under the pointer, or else a draft's last point, or else the tracing.
 * The tool for arcs removes only an arc. */
export async function remove() {
  if (state.tool === "arcs") return removeArc(arcUnder());
  const { knot } = underPointer(state.tool === "points" && isDrawnHere() ? state.pointer : null);
  const place = here();
  if (knot >= 0 || draftHere()) setKnots(knotsHere().toSpliced(knot, 1));
  else if (outlineHere() && (await submit({ action: "erase", ...place })))
    toast(`Removed the tracing on ${frameName(place.frame)}.`);
}

let restingOn = -1; // the frame on show at the last undo or redo

/** While an outline is open, on any frame, these act on its points. Both show the frame that they change,
 * unless the user has moved on while they waited, and would then edit another frame than they meant to.
 * @param {"undo" | "redo"} action */
export async function undoOrRedo(action) {
  if (state.draft) return stepDraft(state.draft, action);
  restingOn = state.frame;
  if (!(await submit({ action }))) return;
  const taken = action === "undo" ? state.work.redo : state.work.undo;
  if (!taken) return;
  const isResting = state.frame === restingOn && !state.draft && !state.dragged && !state.stroke;
  if (taken.frame !== undefined && isResting) goTo((restingOn = taken.frame));
  toast(`${action === "undo" ? "Undid" : "Redid"} ${describe(taken)}.`);
}

/** Backs out of one thing at a time. Tracking comes last, since it costs most to begin again. */
export function escape() {
  if (state.draft) update({ draft: null });
  else if (state.selection || state.playing || state.tool !== "points")
    update({ selection: null, playing: false, tool: "points" });
  else if (state.tracking || state.queue[0]?.edit.action === "track") cancelTracking();
}

/** @param {"first" | "last"} end */
export function selectEnd(end) {
  const { frame } = state;
  const { first, last } = state.selection ?? { first: 0, last: about.frames - 1 };
  const selection =
    end === "first"
      ? { first: frame, last: Math.max(last, frame) }
      : { first: Math.min(first, frame), last: frame };
  update({ selection });
}

/** The border that is in doubt there becomes the active one. */
export function goToSuggested() {
  goTo(state.work.suggested ?? state.frame);
  const doubted = state.work.doubtful
    .filter((run) => holds(run, state.frame))
    .map(({ structure }) => structure);
  if (doubted.length && !doubted.includes(state.structure)) update({ structure: doubted[0] });
}

/** Goes into a doubtful stretch, and makes its border the active one. @param {1 | -1} direction */
export function jumpToDoubt(direction) {
  const names = state.work.structures.map(({ name }) => name);
  /** How far a place lies ahead. Borders that share a frame follow each other. @param {Place} place */
  const ahead = ({ frame, structure }) =>
    direction *
    ((frame - state.frame) * names.length + names.indexOf(structure) - names.indexOf(state.structure));
  const [next] = state.work.doubtful.filter((place) => ahead(place) > 0).sort((a, b) => ahead(a) - ahead(b));
  if (!next && isQueued()) return goBeyondDoubts(direction);
  if (!next) return toast(`There is no ${direction > 0 ? "later" : "earlier"} doubtful stretch.`);
  goTo(next.frame);
  update({ structure: next.structure });
}

export function toggleGating() {
  update({ gatedOnly: !state.gatedOnly });
  scrubTo(state.frame);
}
