/** The export dialog. Files are written where the server runs, and can be downloaded from there. */

import { postExport } from "./api.js";
import { byId, element, find, span } from "./dom.js";
import { about } from "./store.js";

/** @type {Record<string, [string, string]>} */
const DESCRIPTIONS = {
  tables: ["Tables", "frames.csv, summary.json, contours.json"],
  nifti: ["NIfTI", "A label map"],
  nrrd: ["NRRD", "A segmentation for 3D Slicer"],
  stl: ["STL", "A surface of each structure"],
  ply: ["PLY", "A surface of each structure"],
  "dicom-seg": ["DICOM SEG", "Masks on the source images"],
  "dicom-sr": ["DICOM SR", "Contours and measurements"],
  imagej: ["ImageJ", "A set of ROIs"],
  echoplaque: ["echoPlaque", "XML, also read by DeepIVUS"],
};

const [choices, outcome] = [find("#formats", HTMLFieldSetElement), byId("exported")];

export function openExport() {
  const buttons = ["tables", ...about.formats].map((format) => {
    const [name, detail] = DESCRIPTIONS[format] ?? [format, ""];
    return element(
      "button",
      { onclick: () => write(format) },
      element("strong", {}, name),
      span("muted", detail),
    );
  });
  choices.replaceChildren(...buttons);
  outcome.replaceChildren();
  find("#export", HTMLDialogElement).showModal();
}

/** @param {string} format */
async function write(format) {
  choices.disabled = true;
  outcome.replaceChildren(element("p", { className: "muted" }, "Writing…"));
  try {
    const { folder, files, notes } = await postExport(format);
    const named = files.length > 4 ? `${files.length} files` : files.join(", ");
    const download = element(
      "a",
      { href: `exports/${format}`, download: `${format}.zip` },
      "Download a copy",
    );
    outcome.replaceChildren(
      element("p", {}, `Wrote ${named} to ${folder}. `, download),
      ...notes.map((note) => element("p", { className: "muted" }, note)),
    );
  } catch (error) {
    outcome.replaceChildren(element("p", { className: "warning" }, /** @type {Error} */ (error).message));
  } finally {
    choices.disabled = false;
  }
}
