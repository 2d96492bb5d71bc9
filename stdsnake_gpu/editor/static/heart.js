/** A heart's map, in place of the timeline: a column for each phase and a row for each slice, under the
 * volume curve. A frame's number is phase × slices + slice. */

import { byId, cleared, drawLine, find, onDrag, roundStep, themed } from "./dom.js";
import { clamp } from "./geometry.js";
import { goToPlace } from "./navigation.js";
import { activeStructure, holds, outlineOf, placeOf, reasonAt } from "./queries.js";
import { about, state, update, watch } from "./store.js";

/** @import {Point} from "./types.js" */
/** @typedef {CanvasRenderingContext2D} Pen */

const LEFT_PX = 68; // as wide as the tools above it
const RULER_PX = 20;
const CURVE_SHARE = 0.3; // of the height
const LABEL_PX = 12; // the least room for a number beside a row, and half that under a column

const canvas = find("#heart-map", HTMLCanvasElement);
const slices = about.slices ?? 1;
const phases = about.frames / slices;

export function startHeart() {
  if (!about.slices) return;
  const [phase, slice] = ["#phase-number", "#slice-number"].map((id) => find(id, HTMLInputElement));
  let typedIn = /** @type {HTMLInputElement | null} */ (null); // it keeps what is typed until that is entered
  const show = () =>
    [phase, slice].forEach((input, axis) => {
      if (input !== typedIn) input.valueAsNumber = placeOf(state.frame)[axis];
    });
  for (const input of [phase, slice]) {
    input.oninput = () => (typedIn = input);
    input.onchange = () => {
      typedIn = null;
      goToPlace(phase.valueAsNumber || 0, slice.valueAsNumber || 0);
    };
    input.onblur = () => {
      typedIn = null;
      show();
    };
    input.onfocus = () => input.select();
  }
  byId("phase-count").textContent = `/ ${phases - 1}`;
  byId("slice-count").textContent = `/ ${slices - 1}`;
  watch(["frame"], show);
  watch(["work", "frame", "structure", "selection", "queue", "layout"], draw);
  onDrag(canvas, (press) => {
    const move = (/** @type {PointerEvent} */ event) => pointAt(event, press.shiftKey);
    update({ playing: false });
    move(press);
    return { move };
  });
}

/** Where the rows start, and the size of a cell. */
function layout() {
  const top = Math.round(canvas.clientHeight * CURVE_SHARE);
  const width = (canvas.clientWidth - LEFT_PX - 8) / phases;
  return { top, width, height: (canvas.clientHeight - RULER_PX - top) / slices };
}

/** On the curve, only the phase changes. @param {PointerEvent} event @param {boolean} selects  a whole phase */
function pointAt({ offsetX, offsetY }, selects) {
  const { top, width, height } = layout();
  const phase = clamp(Math.floor((offsetX - LEFT_PX) / width), 0, phases - 1);
  const row = Math.floor((offsetY - top) / height);
  goToPlace(phase, row < 0 || row >= slices ? placeOf(state.frame)[1] : row);
  if (selects) update({ selection: { first: phase * slices, last: (phase + 1) * slices - 1 } });
}

function draw() {
  if (!canvas.clientWidth) return;
  const [{ pen }, { top, width, height }] = [cleared(canvas), layout()];
  const x = (/** @type {number} */ phase) => LEFT_PX + (phase + 0.5) * width;
  const y = (/** @type {number} */ slice) => top + (slice + 0.5) * height;
  const [phaseNow, sliceNow] = placeOf(state.frame);
  pen.fillStyle = "#ffffff12";
  pen.fillRect(x(phaseNow - 0.5), 0, width, y(slices - 0.5));
  drawCurves(pen, x, top - 6);

  for (let frame = 0; frame < about.frames; frame++) {
    const [phase, slice] = placeOf(frame);
    pen.fillStyle = colourOf(frame);
    pen.fillRect(x(phase - 0.5) + 1, y(slice - 0.5) + 0.5, width - 2, height - 1);
    if (state.selection && holds(state.selection, frame)) {
      pen.fillStyle = "#7fb2f066";
      pen.fillRect(x(phase - 0.5), y(slice - 0.5), width, height);
    }
    const origin = outlineOf(state.structure, frame)?.origin;
    const isDrawn = origin && origin !== "tracked" && origin !== "accepted";
    Object.assign(pen, { fillStyle: themed("text"), textAlign: "center" });
    if (isDrawn || frame === state.work.suggested)
      pen.fillText(isDrawn ? "◆" : "▼", x(phase), y(slice) + 0.5);
  }
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 1.5 });
  pen.strokeRect(x(phaseNow - 0.5), y(sliceNow - 0.5), width, height);

  Object.assign(pen, { fillStyle: themed("muted"), textAlign: "center" });
  for (let phase = 0; phase < phases; phase += Math.ceil((2 * LABEL_PX) / width))
    pen.fillText(`${phase}`, x(phase), y(slices - 0.5) + RULER_PX / 2);
  pen.textAlign = "right";
  for (let slice = 0; slice < slices; slice += Math.ceil(LABEL_PX / height))
    pen.fillText(`${slice}`, LEFT_PX - 6, y(slice));
  pen.textAlign = "left";
  pen.fillText("Slice", 10, y(0));
  pen.fillText("Phase", 10, y(slices - 0.5) + RULER_PX / 2);
}

/** What holds for the active structure on a frame, in the timeline's colours. @param {number} frame */
function colourOf(frame) {
  const origin = outlineOf(state.structure, frame)?.origin;
  if (origin && reasonAt("excluded", state.structure, frame) !== undefined) return themed("faint");
  if (reasonAt("doubtful", state.structure, frame)) return `${themed("warning")}b0`;
  if (!origin) return "#ffffff08";
  if (origin === "accepted") return `${themed("good")}b0`;
  return `${activeStructure()?.colour}${origin === "tracked" ? "44" : "cc"}`;
}

/** @param {Pen} pen @param {(phase: number) => number} x @param {number} bottom */
function drawCurves(pen, x, bottom) {
  const { volumes = {}, structures } = state.work;
  const known = Object.values(volumes).flatMap((curve) => curve.filter((ml) => ml !== null));
  if (!known.length) return;
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const y = (/** @type {number} */ ml) => bottom - ((ml - least) / (most - least || 1)) * (bottom - 10);
  const step = roundStep((most - least) / 3 || 1);
  pen.textAlign = "right";
  for (let ml = Math.ceil(least / step) * step; ml <= most; ml += step) {
    pen.fillStyle = themed("line");
    pen.fillRect(LEFT_PX, Math.round(y(ml)), x(phases - 0.5) - LEFT_PX, 1);
    pen.fillStyle = themed("muted");
    pen.fillText(`${Number(ml.toPrecision(4))} ml`, LEFT_PX - 6, y(ml));
  }
  for (const { name, colour } of structures) {
    /** @type {(Point | null)[]} */
    const points = (volumes[name] ?? []).map((ml, phase) => (ml === null ? null : [x(phase), y(ml)]));
    drawLine(pen, points, { colour, width: 2 });
  }
}
