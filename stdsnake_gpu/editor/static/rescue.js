/** Keeps unsaved outlines in the browser, so that they outlive a reload, a closed tab or a lost server. */

import { discard, offer } from "./outbox.js";
import { about, state, TAB, update, watch } from "./store.js";

/** @import {Draft, Edit} from "./types.js" */
/** @typedef {{draft: Draft | null, edits: Edit[]}} Unsaved */

const PREFIX = `stdsnake ${about.fingerprint} ${about.folder} `;

/** @param {string} key */
const lockOn = (key) => `${key} ${document.baseURI}`;

export async function startRescue() {
  // A tab holds a lock for life, so a key without one was left behind: by a tab that closed, or by one whose
  // server has stopped and that can never save again.
  navigator.locks.request(lockOn(PREFIX + TAB), () => new Promise(() => {}));
  const { held = [] } = await navigator.locks.query();
  const left = Object.keys(localStorage).filter(
    (key) => key.startsWith(PREFIX) && !held.some(({ name }) => name === lockOn(key)),
  );
  const taken = left.filter((key) => restore(JSON.parse(localStorage[key])));
  remember();
  taken.forEach((key) => localStorage.removeItem(key));

  watch(["draft", "queue"], remember);
  addEventListener("pagehide", remember);
  addEventListener("storage", ({ key, newValue }) => {
    if (key !== PREFIX + TAB || newValue) return;
    discard(); // a tab of the next server has taken it over
    update({ draft: null });
  });
  addEventListener("beforeunload", (event) => {
    if (state.queue.length > 1 || state.failure) event.preventDefault();
  });
}

function remember() {
  const edits = state.queue.map(({ edit }) => edit).filter((edit) => "points" in edit);
  if (state.draft || edits.length) localStorage[PREFIX + TAB] = JSON.stringify({ draft: state.draft, edits });
  else localStorage.removeItem(PREFIX + TAB);
}

/** Only one outline can be open, so a second waits for the next page.
 * @param {Unsaved} unsaved @returns {boolean} whether it was taken */
function restore({ draft, edits }) {
  if (draft && state.draft) return false;
  const missing = edits.filter((edit) => !isSaved(edit));
  if (missing.length) offer(missing);
  if (draft) update({ draft: { ...draft, seen: state.work.revision } });
  const place = draft ?? missing[0];
  if (place && "frame" in place) update({ frame: place.frame, structure: place.structure });
  return true;
}

/** @param {Edit} edit */
function isSaved(edit) {
  return (
    "points" in edit && `${state.outlines.get(edit.structure)?.get(edit.frame)?.points}` === `${edit.points}`
  );
}
