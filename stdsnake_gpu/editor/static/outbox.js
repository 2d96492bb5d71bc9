/** Sends edits in order. One that cannot be saved waits here until the user retries or discards it. */

import { CONFLICT, postCancel, postEdit, postEditOrPreview, REFUSED } from "./api.js";
import { completed } from "./completion.js";
import { describe } from "./descriptions.js";
import { tracingText } from "./queries.js";
import { state, TAB, update } from "./store.js";
import { absorb, expectReply, noteReply, refresh, showPreview, withdrawPreview } from "./sync.js";
import { toast, warningDismisser } from "./toast.js";

/** @import {ServerError} from "./api.js" */
/** @import {Edit, Order} from "./types.js" */

/** In place of a revision: the result has changed under the edit, so the server asks before it saves. */
export const OVERTAKEN = -1;

/** @type {Map<string, (saved: boolean) => void>} */
const waiting = new Map();
/** @type {Promise<boolean> | null} */
let sending = null;

/** @param {Edit} edit @param {number} [seen] @returns {Order} */
export function orderFor(edit, seen = state.work.revision) {
  return { id: crypto.randomUUID(), seen, edit, replaces: "frame" in edit ? tracingText(edit) : "" };
}

/**
 * @param {Edit} edit
 * @param {number} [seen]  the revision on show when the user began the edit
 * @returns {Promise<boolean>} whether it was saved in the end
 */
export async function submit(edit, seen) {
  const [order, dismissWarning] = [orderFor(edit, seen), warningDismisser()];
  update({ queue: [...state.queue, order] });
  allSaved();
  /** @type {boolean} */
  const saved = await new Promise((resolve) => waiting.set(order.id, resolve));
  if (saved) dismissWarning();
  return saved;
}

/** Send every waiting edit. @returns {Promise<boolean>} false if one is refused, or is still not saved */
export function allSaved() {
  if (!state.queue.length || state.failure) return sending ?? Promise.resolve(!state.failure);
  return (sending ??= sendQueue());
}

/** Offer edits that an earlier page left unsaved. @param {Order[]} orders */
export function offer(orders) {
  const queue = [...state.queue, ...orders];
  const message = "The page was closed, or the server stopped, too soon.";
  update({ queue, failure: { message, retry: queue.length > 1 ? "Save them" : "Save it" } });
}

/** Only the answer to a conflict lets an edit replace a change that its author had not seen. */
export function retry() {
  const seen = state.failure?.seen;
  update({ failure: null, queue: state.queue.map((order) => ({ ...order, seen: seen ?? order.seen })) });
  allSaved();
}

export function discard() {
  waiting.clear();
  update({ failure: null, queue: [] });
}

export function cancelTracking() {
  const order = state.tracking ?? state.queue[0];
  if (order) postCancel(order).catch(() => {}); // the edit's reply tells of a lost server
}

async function sendQueue() {
  /** @type {string[]} */
  const refusals = [];
  while (state.queue.length && !state.failure) {
    const [order] = state.queue;
    try {
      const changed = await deliver(order);
      finish(order, true, changed);
    } catch (error) {
      const { message, status } = /** @type {ServerError} */ (error);
      if (REFUSED.includes(status)) {
        refusals.push(message);
        toast(refusals.join(" "), "warning");
        finish(order, false, false);
      } else if (status === CONFLICT) await askAboutConflict(message);
      else update({ failure: { message, retry: "Try again" } });
    }
    noteReply(order);
  }
  sending = null;
  return !state.failure && !refusals.length;
}

/** @param {Order} order @returns {Promise<boolean>} whether it changed the result */
async function deliver({ id, seen, edit }) {
  const [since, sent] = [state.work.revision, { id, tab: TAB, seen, edit: completed(edit) }];
  expectReply();
  let reply = await postEditOrPreview(sent, since);
  if ("preview" in reply) {
    showPreview(reply.preview);
    reply = await postEdit(sent, since).finally(withdrawPreview);
  }
  const { remark, changed, state: work } = reply;
  if (edit.action === "style" && edit.structure) followRenaming(edit.structure, edit.name);
  await absorb(work, since);
  if (remark) toast(remark, "warning");
  return changed;
}

/** @param {string} message */
async function askAboutConflict(message) {
  await refresh().catch(() => {});
  const edit = state.queue[0]?.edit;
  if (edit && "frame" in edit) update({ frame: edit.frame, playing: false }); // to compare the two
  update({
    queue: state.queue.map((order) => ({ ...order, seen: OVERTAKEN })),
    failure: {
      message: edit && "points" in edit ? `${message} Your outline is dashed.` : message,
      retry: "Apply mine to it",
      seen: state.work.revision,
    },
  });
}

/** An undo of an edit that changed nothing is dropped with it, or it would take back the edit before.
 * @param {Order} order @param {boolean} saved @param {boolean} changed */
function finish(order, saved, changed) {
  const later = state.queue.filter(({ id }) => id !== order.id);
  const undo = changed || order.edit.action === "undo" ? undefined : firstUnmatchedUndo(later);
  update({ queue: later.filter((other) => other !== undo) });
  if (undo) settle(undo, false);
  settle(order, saved);
}

/** @param {Order} order @param {boolean} saved */
function settle({ id }, saved) {
  waiting.get(id)?.(saved);
  waiting.delete(id);
}

/** The undo that takes back what came just before these orders. @param {Order[]} orders */
function firstUnmatchedUndo(orders) {
  let depth = 0;
  return orders.find(({ edit }) => (depth += edit.action === "undo" ? -1 : 1) < 0);
}

/** What was begun under a structure's old name would otherwise make a second structure.
 * @param {string} old @param {string} name */
function followRenaming(old, name) {
  /** @template {object} T @param {T} part @returns {T} */
  const renamed = (part) =>
    "structure" in part && part.structure === old ? { ...part, structure: name } : part;
  /** @param {Edit} edit @returns {Edit} */
  const renamedEdit = (edit) =>
    edit.action === "note" ? { ...edit, mark: [edit.mark].flat().map(renamed) } : renamed(edit);
  update({
    queue: state.queue.map((order) => ({ ...order, edit: renamedEdit(order.edit) })),
    draft: state.draft && renamed(state.draft),
    structure: state.structure === old ? name : state.structure,
  });
}

/** Edits in words. @param {Order[]} orders */
export const ordersText = (orders) => [...new Set(orders.map(({ edit }) => describe(edit)))].join(", ");
