/** The area curves, and under them a lane for each structure: what is traced, accepted, doubtful or excluded. */

import { axisMapping, framesInSight } from "./axis.js";
import { byId, cleared, drawLine, element, find, roundStep, span, swatch, themed } from "./dom.js";
import { areaUnit, framesWith, gatedFrames, stretchesOf, tracedFrames } from "./queries.js";
import { state, watch } from "./store.js";

/** @import {Point, Run, Structure} from "./types.js" */
/** @typedef {CanvasRenderingContext2D} Pen */

const LANE_PX = 16; // as in the style sheet
const MOST_LANES = 4;
const RULER_PX = 20;
const MARKS_PX = 18;
const TICK_GAP_PX = 70;

const canvas = find("#timeline", HTMLCanvasElement);

export function startTimeline() {
  watch(["work", "structure", "visible", "gatedOnly", "layout"], () => {
    const { structures } = state.work;
    const active = structures.findIndex(({ name }) => name === state.structure);
    const lanes = structures.slice(Math.max(0, active + 1 - MOST_LANES)).slice(0, MOST_LANES);
    document.body.style.setProperty("--lanes", `${lanes.length}`);
    byId("area-title").textContent = `Area\n${areaUnit()}`;
    byId("lanes").replaceChildren(
      ...lanes.map(({ label, colour }) => element("li", {}, swatch(colour), label)),
    );

    const { pen, width, height } = cleared(canvas);
    const top = height - RULER_PX - lanes.length * LANE_PX;
    drawRuler(pen, width, height);
    drawCurves(pen, width, top - 6);
    drawMarks(pen, top);
    lanes.forEach((structure, i) => drawLane(pen, structure, top + (i + 0.5) * LANE_PX));
    drawSuggestion(pen, top - 1);
  });
}

/** @param {Pen} pen @param {Run} run @param {number} top @param {number} height */
function fillRun(pen, { first, last }, top, height) {
  const x = axisMapping();
  pen.fillRect(x(first - 0.5), top, Math.max(x(last + 1) - x(first), 1.5), height);
}

/** @param {Pen} pen @param {number} width @param {number} height */
function drawRuler(pen, width, height) {
  const [x, { first, last }] = [axisMapping(), state.visible];
  const step = roundStep(Math.max(((last - first) * TICK_GAP_PX) / width, 1));
  pen.fillStyle = themed("faint");
  for (let frame = Math.ceil(first / step) * step; frame <= last; frame += step) {
    pen.fillRect(x(frame), height - RULER_PX + 2, 1, 5);
    pen.textAlign = x(frame) + pen.measureText(` ${frame} `).width < width ? "left" : "right";
    pen.fillText(` ${frame} `, x(frame), height - RULER_PX / 2 + 1);
  }
  pen.textAlign = "left";
}

/** @param {Pen} pen @param {number} width @param {number} bottom */
function drawCurves(pen, width, bottom) {
  const [x, frames, { structures }] = [axisMapping(), framesInSight(), state.work];
  let most = 0;
  for (const { areas } of structures) for (const area of areas ?? []) most = Math.max(most, area ?? 0);
  if (!most) return byId("levels").replaceChildren();
  const y = (/** @type {number} */ area) =>
    bottom - (area / most) * (bottom - (state.work.decisions.segments.length ? MARKS_PX : 6));
  const step = roundStep(most / 4);
  const levels = Array.from({ length: Math.floor(most / step) + 1 }, (_, i) => i * step);
  pen.fillStyle = themed("line");
  levels.forEach((area) => pen.fillRect(0, Math.round(y(area)), width, 1));
  byId("levels").replaceChildren(...levels.slice(1).map((area) => levelLabel(area, y(area))));
  for (const { areas, colour, tracked } of structures) {
    /** @type {(Point | null)[]} */
    const points = frames.map((frame) => {
      const area = areas?.[frame];
      return area ? [x(frame), y(area)] : null;
    });
    drawLine(pen, points, { colour, width: !tracked ? 4 : gatedFrames() ? 1.6 : 1.1 });
  }
}

/** @param {number} area @param {number} y */
function levelLabel(area, y) {
  const label = span("faint", area.toLocaleString("en"));
  label.style.top = `${y}px`;
  return label;
}

/** @param {Pen} pen @param {number} bottom */
function drawMarks(pen, bottom) {
  const [x, { segments, landmarks }] = [axisMapping(), state.work.decisions];
  for (const segment of segments) {
    pen.fillStyle = "#ffffff0a";
    fillRun(pen, segment, 0, bottom);
    pen.fillStyle = themed("raised");
    fillRun(pen, segment, 0, MARKS_PX - 2);
    pen.fillStyle = themed("text");
    pen.fillText(segment.name, Math.max(x(segment.first - 0.5), Math.min(0, x(segment.last) - 80)) + 5, 9);
  }
  for (const { name, frame } of landmarks) {
    const row = segments.length ? MARKS_PX + 7 : 9;
    drawLine(
      pen,
      [
        [x(frame), row - 6],
        [x(frame), bottom],
      ],
      { colour: themed("muted"), dash: [2, 3] },
    );
    pen.fillStyle = themed("text");
    pen.fillText(name, x(frame) + 5, row);
  }
}

/** @param {Pen} pen @param {Structure} structure @param {number} middle */
function drawLane(pen, { name, colour }, middle) {
  const accepted = framesWith(name, ({ origin }) => origin === "accepted");
  /** @type {[string, Run[], number][]} */
  const layers = [
    [`${colour}66`, runsOf(framesWith(name)), 2],
    [`${themed("warning")}b0`, stretchesOf("doubtful", name), 5],
    [themed("good"), runsOf(accepted), 6],
    [themed("faint"), [...stretchesOf("excluded", name), ...state.work.leftOut], 10],
  ];
  for (const [fill, runs, thickness] of layers) {
    pen.fillStyle = fill;
    runs.forEach((run) => fillRun(pen, run, middle - thickness / 2, thickness));
  }
  const x = axisMapping();
  for (const frame of tracedFrames(name)) {
    drawShape(
      pen,
      colour,
      [x(frame), middle],
      [
        [0, -6],
        [5, 0],
        [0, 6],
        [-5, 0],
      ],
    );
  }
}

/** @param {Pen} pen @param {number} tip */
function drawSuggestion(pen, tip) {
  const { suggested } = state.work;
  if (suggested === null) return;
  drawShape(
    pen,
    themed("text"),
    [axisMapping()(suggested), tip],
    [
      [0, 2],
      [-5, -7],
      [5, -7],
    ],
  );
}

/** @param {Pen} pen @param {string} colour @param {Point} place @param {Point[]} corners */
function drawShape(pen, colour, [x, y], corners) {
  Object.assign(pen, { fillStyle: colour, strokeStyle: themed("panel"), lineWidth: 1 });
  pen.beginPath();
  corners.forEach(([dx, dy]) => pen.lineTo(x + dx, y + dy));
  pen.closePath();
  pen.fill();
  pen.stroke();
}

/** @param {number[]} frames  in order */
function runsOf(frames) {
  /** @type {Run[]} */
  const runs = [];
  for (const frame of frames) {
    const open = runs.at(-1);
    if (open?.last === frame - 1) open.last = frame;
    else runs.push({ first: frame, last: frame });
  }
  return runs;
}
