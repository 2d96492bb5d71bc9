/** The commands that take more than a line. */

import { underPointer } from "./gestures.js";
import { goTo, jump, scrubTo, step } from "./navigation.js";
import { cancelTracking, submit } from "./outbox.js";
import { chosenRun, frameWord, holds, runText } from "./queries.js";
import { about, state, update } from "./store.js";
import { toast } from "./toast.js";
import { draftHere, finishDraft, here, knotsHere, outlineHere, setKnots } from "./tracing.js";

/** @type {Record<string, string>} */
const NOUNS = {
  trace: "tracing",
  snap: "snap",
  find: "one-click outline",
  erase: "removal",
  accept: "acceptance",
  release: "release",
  track: "tracking",
  style: "name and colour",
  drop: "removal",
  note: "mark",
  end: "ends",
  calibrate: "calibration",
  configure: "settings",
};

/** @param {string} name */
export function chooseStructure(name) {
  if (name !== state.draft?.structure) finishDraft();
  update({ structure: name });
}

export function track() {
  finishDraft();
  if (!state.queue.some(({ edit }) => edit.action === "track")) submit({ action: "track" });
}

/** Accepting one frame moves on to the next, so that the key can be pressed again and again.
 * What is accepted must be what the user sees. */
export async function accept() {
  const [run, ranged] = [chosenRun(), Boolean(state.selection)];
  if (state.tracking || state.queue.some(({ edit }) => !["accept", "note"].includes(edit.action)))
    return toast("Not accepted, since the contours may still move. Wait until the work is saved.");
  if (state.draft && holds(run, state.draft.frame)) return toast("Close or discard the open outline first.");
  if (!ranged && state.picture?.frame !== state.frame) return;
  const open = state.work.structures.some(
    ({ name }) =>
      state.outlines.get(name)?.get(run.first)?.origin === "tracked" ||
      state.work.flagged[name]?.includes(run.first),
  );
  if (!ranged) step(1);
  if (!ranged && !open) return;
  if ((await submit({ action: "accept", ...run })) && ranged) {
    update({ selection: null });
    toast(`Accepted ${frameWord()}s ${runText(run)}.`);
  }
}

/** Gives accepted contours back to tracking. */
export async function release() {
  const run = chosenRun();
  if (!(await submit({ action: "release", ...run }))) return;
  update({ selection: null });
  toast(`Released ${frameWord()}${run.last > run.first ? "s" : ""} ${runText(run)}.`);
}

/** Removes the point under the pointer, or else a draft's last point, or else the tracing. */
export function remove() {
  const { knot } = underPointer(state.tool === "points" ? state.pointer : null);
  if (knot >= 0 || draftHere()) setKnots(knotsHere().toSpliced(knot, 1));
  else if (outlineHere()) submit({ action: "erase", ...here() });
}

/** Within a draft, undo takes back one point. Otherwise it shows the frame that it changes.
 * @param {"undo" | "redo"} action */
export async function travel(action) {
  if (action === "undo" && draftHere()) return setKnots(knotsHere().slice(0, -1));
  if (!(await submit({ action }))) return;
  const taken = action === "undo" ? state.work.redo : state.work.undo;
  if (!taken) return;
  if (taken.frame !== undefined) goTo(taken.frame);
  toast(`${action === "undo" ? "Undid" : "Redid"} the ${NOUNS[taken.action]}.`);
}

/** Backs out of one thing at a time. */
export function escape() {
  if (state.tracking || state.queue[0]?.edit.action === "track") cancelTracking();
  else if (state.draft) update({ draft: null });
  else update({ selection: null, playing: false, tool: "points" });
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
  if (doubted.length && !doubted.includes(state.structure)) chooseStructure(doubted[0]);
}

/** Goes to the middle of a doubtful stretch. @param {1 | -1} direction */
export function jumpToDoubt(direction) {
  const middles = state.work.doubtful.map(({ first, last }) => Math.floor((first + last) / 2));
  jump(
    middles.sort((a, b) => a - b),
    direction,
    "doubtful stretch",
  );
}

export function toggleGating() {
  update({ gatedOnly: !state.gatedOnly });
  scrubTo(state.frame);
}
