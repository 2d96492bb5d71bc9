/** Sends edits in order. One that cannot be saved waits here until the user retries or discards it. */

import { CONFLICT, postCancel, postEdit, REFUSED } from "./api.js";
import { state, TAB, update } from "./store.js";
import { absorb, expectReply, refresh } from "./sync.js";
import { toast } from "./toast.js";

/** @import {ServerError} from "./api.js" */
/** @import {Edit, Order} from "./types.js" */

/** @type {Map<string, (saved: boolean) => void>} */
const waiting = new Map();
let sending = false;

/**
 * @param {Edit} edit
 * @param {number} [seen]  the revision on show when the user began the edit
 * @returns {Promise<boolean>} whether it was saved in the end
 */
export function submit(edit, seen = state.work.revision) {
  const order = { id: crypto.randomUUID(), tab: TAB, seen, edit };
  const last = state.queue.at(-1);
  if (last && supersedes(edit, last.edit)) stop(last);
  update({ queue: [...state.queue, order] });
  send();
  return new Promise((resolve) => waiting.set(order.id, resolve));
}

/** Offer edits that an earlier page left unsaved. @param {Edit[]} edits */
export function offer(edits) {
  const message = "The page was closed, or the server stopped, too soon.";
  update({ failure: { message, retry: edits.length > 1 ? "Save them" : "Save it" } });
  edits.forEach((edit) => submit(edit));
}

export function retry() {
  const seen = state.work.revision;
  update({ failure: null, queue: state.queue.map((order) => ({ ...order, seen })) });
  send();
}

export function discard() {
  state.queue.forEach(({ id }) => waiting.delete(id));
  update({ failure: null, queue: [] });
}

export function cancelTracking() {
  const order = state.tracking ?? state.queue[0];
  if (order) stop(order);
}

/** @param {{id: string}} order */
function stop(order) {
  postCancel(order).catch(() => {}); // the edit's own reply tells of a lost server
}

/** Whether the tracking after `next` would redo all of that after `earlier`.
 * @param {Edit} next @param {Edit} earlier */
function supersedes(next, earlier) {
  if (next.action !== "trace" || earlier.action !== "trace") return false;
  return next.structure === earlier.structure && next.frame === earlier.frame;
}

async function send() {
  if (sending) return;
  sending = true;
  while (state.queue.length && !state.failure) {
    const [order] = state.queue;
    const saved = await deliver(order);
    if (!state.failure) update({ queue: state.queue.slice(1) });
    update({ tracking: null });
    if (state.failure) break;
    waiting.get(order.id)?.(saved);
    waiting.delete(order.id);
  }
  sending = false;
}

/** @param {Order} order */
async function deliver(order) {
  const since = state.work.revision;
  expectReply();
  try {
    const { remark, state: work } = await postEdit(order, since);
    await absorb(work, since);
    const next = state.queue[1];
    if (remark && !(next && supersedes(next.edit, order.edit))) toast(remark, "warning");
    return true;
  } catch (error) {
    const { message, status } = /** @type {ServerError} */ (error);
    if (status === CONFLICT) await refresh().catch(() => {});
    if (REFUSED.includes(status)) toast(message, "warning");
    else update({ failure: { message, retry: status === CONFLICT ? "Apply mine to it" : "Try again" } });
    return false;
  }
}
