/** Keeps unsaved outlines in the browser, so that they outlive a reload, a closed tab or a lost server. */

import { offer, TAB } from "./outbox.js";
import { about, state, update, watch } from "./store.js";

/** @import {Draft, Edit} from "./types.js" */
/** @typedef {{draft: Draft | null, edits: Edit[]}} Unsaved */

const PREFIX = `stdsnake ${about.fingerprint} ${about.folder} `;

export async function startRescue() {
  // A tab holds the lock on its key for life, so a key without a lock was left behind.
  navigator.locks.request(PREFIX + TAB, () => new Promise(() => {}));
  const { held = [] } = await navigator.locks.query();
  const left = Object.keys(localStorage).filter(
    (key) => key.startsWith(PREFIX) && !held.some(({ name }) => name === key),
  );
  for (const key of left) restore(JSON.parse(localStorage[key]));
  remember();
  left.forEach((key) => localStorage.removeItem(key));

  watch(["draft", "queue"], remember);
  addEventListener("pagehide", remember);
  addEventListener("beforeunload", (event) => {
    if (state.queue.length > 1 || state.failure) event.preventDefault();
  });
}

function remember() {
  const edits = state.queue.map(({ edit }) => edit).filter((edit) => "points" in edit);
  if (state.draft || edits.length) localStorage[PREFIX + TAB] = JSON.stringify({ draft: state.draft, edits });
  else localStorage.removeItem(PREFIX + TAB);
}

/** @param {Unsaved} unsaved */
function restore({ draft, edits }) {
  const missing = edits.filter((edit) => !isSaved(edit));
  if (missing.length) offer(missing);
  if (draft) update({ draft: { ...draft, seen: state.work.revision } });
  const place = draft ?? missing[0];
  if (place && "frame" in place) update({ frame: place.frame, structure: place.structure });
}

/** @param {Edit} edit */
function isSaved(edit) {
  return (
    "points" in edit && `${state.outlines.get(edit.structure)?.get(edit.frame)?.points}` === `${edit.points}`
  );
}
