/** The forms for the analyst's decisions. Their fields are in index.html. */

import { element, find } from "./dom.js";
import { submit } from "./outbox.js";
import { activeStructure, chosenRun } from "./queries.js";
import { about, state, update } from "./store.js";
import { finishDraft } from "./tracing.js";

/** @import {Edit, Structure} from "./types.js" */

let seen = -1; // the revision that the open form was filled from

/** @param {Edit} edit */
const save = (edit) => submit(edit, seen);

export function startDialogs() {
  for (const input of document.querySelectorAll("input[data-frame]")) {
    Object.assign(input, { type: "number", min: 0, max: about.frames - 1 });
  }
  for (const button of document.querySelectorAll("dialog button[type=button]")) {
    if (!(button instanceof HTMLButtonElement)) continue;
    const { form, dataset } = button;
    button.onclick = () =>
      form && dataset.fills
        ? (field(form, dataset.fills).value = `${state.frame}`)
        : button.closest("dialog")?.close();
  }
  find("#settings [name=method]", HTMLSelectElement).append(...about.methods.map((name) => new Option(name)));
  find("#palette", HTMLDataListElement).append(...about.palette.map((colour) => new Option(colour)));
}

/** @param {HTMLFormElement} form @param {string} name */
const field = (form, name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/** @param {string} text */
const numberOrNull = (text) => (text === "" ? null : Number(text));

/**
 * Show a form with these values. Gives what was entered and the button's value, or null if cancelled.
 * @param {string} id @param {Record<string, string | number | null | undefined>} values
 * @returns {Promise<Record<string, string> | null>}
 */
function ask(id, values) {
  const dialog = find(`#${id}`, HTMLDialogElement);
  const form = find("form", HTMLFormElement, dialog);
  for (const [name, value] of Object.entries(values)) field(form, name).value = `${value ?? ""}`;
  seen = state.work.revision;
  update({ playing: false });
  dialog.returnValue = "";
  dialog.showModal();
  if (document.activeElement instanceof HTMLInputElement) document.activeElement.select();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      const entered = Object.keys(values).map((name) => [name, field(form, name).value.trim()]);
      resolve(dialog.returnValue ? { ...Object.fromEntries(entered), button: dialog.returnValue } : null);
    };
  });
}

/** @param {Record<string, string>} answer */
function runOf(answer) {
  const [first, last] = [answer.first, answer.last].map(Number).sort((a, b) => a - b);
  return { first, last };
}

/** Name and colour a structure, or a new one. @param {Structure} [structure] */
export async function askStyle(structure) {
  finishDraft();
  const unused = about.palette.find((own) => !state.work.structures.some(({ colour }) => colour === own));
  find("#style [value=drop]", HTMLElement).hidden = !structure;
  find("#style h1", HTMLElement).textContent = structure ? "Structure" : "New structure";
  const answer = await ask("style", {
    name: structure?.name,
    colour: structure?.colour ?? unused ?? about.palette[0],
  });
  if (!answer) return;
  if (structure && answer.button === "drop") return void save({ action: "drop", structure: structure.name });
  const { name, colour } = answer;
  if (await save({ action: "style", structure: structure?.name ?? null, name, colour }))
    update({ structure: name });
}

export async function askExclusion() {
  const options = state.work.structures.map(({ name, label }) => new Option(label, name));
  find("#exclusion select", HTMLSelectElement).replaceChildren(
    ...options,
    element("option", { value: "" }, "All"),
  );
  const answer = await ask("exclusion", { structure: state.structure, reason: "", ...chosenRun() });
  if (!answer) return;
  for (const structure of answer.structure ? [answer.structure] : options.map(({ value }) => value)) {
    save({ action: "note", mark: { structure, reason: answer.reason, ...runOf(answer) } });
  }
  update({ selection: null });
}

export async function askSegment() {
  const answer = await ask("segment", { name: "", ...chosenRun() });
  if (!answer) return;
  save({ action: "note", mark: { name: answer.name, ...runOf(answer) } });
  update({ selection: null });
}

export async function askLandmark() {
  const answer = await ask("landmark", { name: "", frame: state.frame });
  if (answer) save({ action: "note", mark: { name: answer.name, frame: Number(answer.frame) } });
}

export async function askEnds() {
  const { structure, selection, work } = state;
  find("#ends h1", HTMLElement).textContent = `Ends of ${activeStructure()?.label}`;
  const known = selection ?? work.decisions.ends[structure];
  const answer = await ask("ends", { first: known?.first, last: known?.last });
  if (!answer) return;
  save({ action: "end", structure, first: numberOrNull(answer.first), last: numberOrNull(answer.last) });
  update({ selection: null });
}

/** A field holds what was typed, and its placeholder what the file states. */
export async function askCalibration() {
  const [typed, inForce] = [state.work.decisions.calibration, state.work.calibration].map((own) => {
    const { fps, pullback_mm_s, frame_mm, pixel_mm } = own;
    return { width: pixel_mm?.[0], height: pixel_mm?.[1], fps, pullback_mm_s, frame_mm };
  });
  const form = find("#calibration form", HTMLFormElement);
  for (const [name, value] of Object.entries(inForce)) {
    const stated = value && !typed[/** @type {keyof typeof typed} */ (name)];
    field(form, name).placeholder = stated ? `${Number(value.toPrecision(5))}` : "";
  }
  const answer = await ask("calibration", {
    ...typed,
    height: typed.height === typed.width ? null : typed.height,
  });
  if (!answer) return;
  const width = numberOrNull(answer.width || answer.height);
  save({
    action: "calibrate",
    pixel_mm: width === null ? null : [width, numberOrNull(answer.height) ?? width],
    fps: numberOrNull(answer.fps),
    pullback_mm_s: numberOrNull(answer.pullback_mm_s),
    frame_mm: numberOrNull(answer.frame_mm),
  });
}

/** Another kind brings its own default method, unless one is chosen with it. */
export async function askSettings() {
  const { settings, decisions } = state.work;
  const sampling = decisions.analysis?.sampling ?? "frame";
  const answer = await ask("settings", { kind: settings.kind, method: settings.method, sampling });
  if (!answer) return;
  const method = answer.method === settings.method ? undefined : answer.method;
  save({ action: "configure", kind: answer.kind, method, sampling: answer.sampling });
}
