/** All that the page shows. `update` changes it, and each watcher redraws at most once a screen frame. */

import { getAbout } from "./api.js";

/** @import {ServerError} from "./api.js" */
/** @import {Arc, Arcs, Candidates, Done, Draft, Failure, Finding, Order, Outline, Point, Run, Tracking, Work} from "./types.js" */
/** @typedef {Map<string, Map<number, Outline>>} Outlines  by structure and frame */

export const about = await getAbout();

/** Names this tab, through reloads too. A duplicated tab copies the storage, which is empty by then. */
export const TAB = sessionStorage.getItem("tab") ?? crypto.randomUUID();
sessionStorage.removeItem("tab");
addEventListener("pagehide", () => sessionStorage.setItem("tab", TAB));

/** @type {Work} Stands in until the result has loaded, so that the first frame need not wait for it. */
const NO_WORK = {
  revision: -1,
  settings: { kind: "volume", method: "", catheter: null },
  needsNoTracing: false,
  ticksPixelMm: null,
  decisions: {
    exclusions: [],
    inclusions: [],
    segments: [],
    landmarks: [],
    ends: {},
    calibration: uncalibrated(),
  },
  calibration: uncalibrated(),
  positions: null,
  structures: [],
  burden: null,
  inferred: [],
  whole: true,
  outlines: {},
  gated: [],
  doubtful: [],
  toReview: 0,
  unseenEnds: [],
  leftOut: [],
  proposed: [],
  flagged: {},
  suggested: null,
  tiles: [],
  scope: null,
  undo: null,
  redo: null,
};

function uncalibrated() {
  return { pixel_mm: null, fps: null, pullback_mm_s: null, frame_mm: null };
}

/** @type {Point} */
export const MIDDLE = [(about.width - 1) / 2, (about.height - 1) / 2];

const current = {
  // The result, as the server has it.
  work: NO_WORK,
  outlines: /** @type {Outlines} */ (new Map()),
  arcs: /** @type {Arcs} */ ({}), // as the model found them
  // These three as they are saved, while a correction that is still being saved is shown in their place.
  beforePreview: /** @type {{work: Work, outlines: Outlines, arcs: Arcs} | null} */ (null),
  changed: /** @type {Run | null} */ (null), // by the last edit
  tracking: /** @type {Tracking | null} */ (null), // for any tab
  notice: /** @type {string | null} */ (null), // why the model gave no contours
  done: /** @type {Done | null} */ (null), // the signature
  overview: 0,
  offline: /** @type {ServerError | null} */ (null),

  // Edits that it does not have yet.
  queue: /** @type {Order[]} */ ([]),
  failure: /** @type {Failure | null} */ (null),
  draft: /** @type {Draft | null} */ (null),
  dragged: /** @type {Outline | null} */ (null),
  stroke: /** @type {Point[] | null} */ (null),
  sideStroke: /** @type {Point[] | null} */ (null), // as a frame, and a share of the way along the cut
  movedArc: /** @type {{finding: Finding, arc: Arc, old?: Arc} | null} */ (null),
  clicked: /** @type {Point[]} */ ([]), // of a distance or an angle
  candidates: /** @type {Candidates | null} */ (null),

  // What the user has chosen.
  frame: 0,
  structure: "",
  tool: /** @type {"points" | "redraw" | "find" | "piece" | "side" | "arcs" | "distance" | "angle"} */ (
    "points"
  ),
  finding: /** @type {Finding} */ ("calcium"), // that the tool for arcs draws
  selection: /** @type {Run | null} */ (null),
  playing: false,
  gatedOnly: false,
  bordersHidden: false,
  pointer: /** @type {Point | null} */ (null),

  // How it is shown.
  picture: /** @type {{frame?: number, bitmap?: ImageBitmap} | null} */ (null), // empty if it cannot be had
  section: /** @type {ImageBitmap | null} */ (null), // along the cut
  crossings: /** @type {Map<string, (number | null)[][]>} */ (new Map()), // of the borders with the cut
  window: Object.values(about.windows)[0],
  view: { centre: MIDDLE, zoom: 1 },
  visible: { first: 0, last: about.frames - 1 },
  cut: { centre: MIDDLE, reach: Math.min(about.width, about.height) / 2, angle: 90 },
  layout: 0, // counts changes of size
};

/** @typedef {typeof current} State */

/** @type {Readonly<State>} */
export const state = current;

/** @type {{keys: (keyof State)[], redraw: () => void, stale: boolean}[]} */
const watchers = [];
/** @type {{keys: (keyof State)[], react: () => void}[]} */
const listeners = [];
let scheduled = false;

/** @param {Partial<State>} changes */
export function update(changes) {
  /** @param {{keys: (keyof State)[]}} follower */
  const affected = ({ keys }) => keys.some((key) => key in changes && changes[key] !== current[key]);
  for (const watcher of watchers) watcher.stale ||= affected(watcher);
  const reactions = listeners.filter(affected);
  Object.assign(current, changes);
  schedule();
  reactions.forEach(({ react }) => react());
}

/** Call `react` as soon as one of `keys` changes, even in a hidden tab, which draws nothing.
 * @param {(keyof State)[]} keys @param {() => void} react */
export function onChange(keys, react) {
  listeners.push({ keys, react });
}

/** Call `redraw` soon, and again whenever one of `keys` changes.
 * @param {(keyof State)[]} keys @param {() => void} redraw */
export function watch(keys, redraw) {
  watchers.push({ keys, redraw, stale: true });
  schedule();
}

function schedule() {
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    for (const watcher of watchers.filter(({ stale }) => stale)) {
      watcher.stale = false;
      watcher.redraw();
    }
  });
}
