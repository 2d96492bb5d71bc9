/** Keeps this tab's copy of the result up to date, whoever changes it. */

import { getStatus, getWork } from "./api.js";
import { state, update } from "./store.js";

/** @import {ServerError} from "./api.js" */
/** @import {Work} from "./types.js" */

const IDLE_MS = 700;
const BUSY_MS = 200;
const QUICK_EDIT_MS = 600; // most edits are answered by then, and asking would only slow them

let quietUntil = 0;
let answered = ""; // a status that arrives late may still speak of this order

export function expectReply() {
  answered = "";
  quietUntil = performance.now() + QUICK_EDIT_MS;
}

/** @param {{id: string}} order */
export function noteReply({ id }) {
  answered = id;
  update({ tracking: null });
}

/** @returns {Promise<void>} */
export async function refresh() {
  const since = state.work.revision;
  return absorb(await getWork(since), since);
}

/** @param {Work} work @param {number} since  the revision that its outlines are the changes from */
export async function absorb(work, since) {
  if (work.revision < state.work.revision) return;
  if (!work.whole && since !== state.work.revision) return refresh();
  withdrawPreview();
  show(work);
}

/** Show a correction while it is being saved. @param {Work} preview  the changes from its revision */
export function showPreview(preview) {
  const { work, outlines, arcs } = state;
  if (preview.revision !== work.revision) return;
  update({ beforePreview: { work, outlines, arcs } });
  show(preview);
}

/** Go back to what is known to be saved. */
export function withdrawPreview() {
  if (state.beforePreview) update({ ...state.beforePreview, beforePreview: null });
}

/** @param {Work} work */
function show(work) {
  for (const { name, shadows } of work.structures)
    if (shadows) shadows.arcs ??= state.work.structures.find((old) => old.name === name)?.shadows?.arcs;
  const outlines = new Map();
  for (const [name, changes] of Object.entries(work.outlines)) {
    const byFrame = new Map(work.whole ? [] : state.outlines.get(name));
    for (const [frame, outline] of Object.entries(changes)) {
      if (outline) byFrame.set(Number(frame), outline);
      else byFrame.delete(Number(frame));
    }
    outlines.set(name, byFrame);
  }
  const names = work.structures.map(({ name }) => name);
  const place = state.work.structures.findIndex(({ name }) => name === state.structure); // it may be renamed
  update({
    work,
    outlines,
    arcs: work.arcs ?? state.arcs,
    changed: work.whole ? null : runOfChanges(work),
    structure: names.includes(state.structure) ? state.structure : (names[place] ?? names[0]),
  });
}

/** @param {Work} work */
function runOfChanges(work) {
  const frames = Object.values(work.outlines)
    .flatMap(Object.keys)
    .map(Number)
    .sort((a, b) => a - b);
  return frames.length ? { first: frames[0], last: frames[frames.length - 1] } : null;
}

export async function keepInStep() {
  for (;;) {
    if (performance.now() > quietUntil && !state.beforePreview) await look();
    const busy = state.tracking || (state.queue.length > 0 && !state.failure);
    await new Promise((resolve) => setTimeout(resolve, busy ? BUSY_MS : IDLE_MS));
  }
}

/** Each new share redraws the whole cut, so only a few are passed on. @param {number} share */
const milestone = (share) => [1, 0.4, 0.1].find((mark) => share >= mark) ?? 0;

/** From now on, a lost server leaves only this order's tracking undone. @param {string} id */
function noteSaved(id) {
  if (state.queue.some((order) => order.id === id && !order.saved))
    update({ queue: state.queue.map((order) => (order.id === id ? { ...order, saved: true } : order)) });
}

export async function look() {
  try {
    const { revision, tracking, notice, done, overview } = await getStatus();
    if (revision > state.work.revision) await refresh(); // first, or the work would seem to be finished
    if (tracking?.saved) noteSaved(tracking.id);
    update({
      tracking: tracking?.id === answered ? null : tracking,
      notice,
      done: JSON.stringify(done) === JSON.stringify(state.done) ? state.done : done,
      overview: milestone(overview),
      offline: null,
    });
  } catch (error) {
    const offline = /** @type {ServerError} */ (error);
    if (offline.message !== state.offline?.message) update({ offline, tracking: null });
  }
}
