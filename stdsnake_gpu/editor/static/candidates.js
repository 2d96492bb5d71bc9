/** An outline from one click, and the other borders round that click, such as a bone's marrow. */

import { postCandidates } from "./api.js";
import { submit } from "./outbox.js";
import { ringsText, tracingText } from "./queries.js";
import { state, update } from "./store.js";
import { finishDraft, here, onImage } from "./tracing.js";

/** @import {Edit, Point} from "./types.js" */

/** @param {Point} point */
export async function findBorder(point) {
  finishDraft();
  const place = here();
  /** @type {Edit} */
  const edit = { action: "find", ...place, point: onImage(point) };
  if (!(await submit(edit))) return;
  update({ tool: "points" });
  const rings = await postCandidates(edit).catch(() => []); // the outline is saved without them
  update({ candidates: { ...place, rings } });
}

/** They are on offer while the outline on show is one of them, so a step never undoes other work. */
export function candidatesHere() {
  const { candidates, structure, frame, draft } = state;
  if (draft || candidates?.structure !== structure || candidates.frame !== frame) return null;
  const [{ rings }, shown] = [candidates, tracingText(candidates)];
  const index = rings.findIndex((ring) => ringsText([ring]) === shown);
  return index >= 0 && rings.length > 1 ? { rings, index } : null;
}

/** After the outermost comes the innermost. @param {1 | -1} direction  1 for outwards */
export function stepCandidate(direction) {
  const offered = candidatesHere();
  const points = offered?.rings.at((offered.index + direction) % offered.rings.length);
  if (points) submit({ action: "trace", ...here(), points });
}
