/** Every call to the server. Addresses are relative to the page's base, which holds the token. */

/** @import {About, Done, Edit, Listing, Match, PairPin, Point, Tracking, Visit, Work} from "./types.js" */

export const NO_ANSWER = 0;
export const RESTARTED = 403; // another server has the port, with another token
export const CONFLICT = 409;
export const REFUSED = [413, 422];
const CHECK_MS = 10_000; // after which a form gives up asking, and its edit waits like any other

export class ServerError extends Error {
  /** @param {string} message @param {number} status @param {string} [field]  of a form, that is at fault */
  constructor(message, status, field = "") {
    super(message);
    this.status = status;
    this.field = field;
  }
}

/** @param {string} path @param {RequestInit} [options] */
async function call(path, options) {
  const response = await fetch(path, options).catch(() => null);
  if (!response) {
    const advice = "If it has stopped, run stdsnake edit again and open the address that it prints.";
    throw new ServerError(`The server does not answer. ${advice}`, NO_ANSWER);
  }
  if (response.ok) return response;
  const message =
    response.status === RESTARTED
      ? "The editor was started again, so this tab can no longer save. Go on at the address that it printed."
      : await response.text();
  throw new ServerError(message, response.status, response.headers.get("X-Field") ?? "");
}

/** @param {string} path @param {RequestInit} [options] */
const json = async (path, options) => (await call(path, options)).json();

/** @param {string} path @param {object} [body] */
const post = (path, body = {}) => json(path, { method: "POST", body: JSON.stringify(body) });

/** @returns {Promise<About>} */
export const getAbout = () => json("about");

/** @returns {Promise<{revision: number, tracking: Tracking | null, notice: string | null, done: Done | null, overview: number}>} */
export const getStatus = () => json("status");

/** @param {number} since  a revision, or -1 @returns {Promise<Work>} */
export const getWork = (since) => json(`state?since=${since}`);

/** The ids of the orders that the server has saved. @returns {Promise<string[]>} */
export const getSaved = () => json("edits");

/** Of those that a killed server saved, but did not finish tracking. @returns {Promise<string[]>} */
export const getUnfinished = () => json("unfinished");

/** Fails if the edit would be refused. It saves nothing, and waits for no tracking. @param {Edit} edit */
export const postCheck = (edit) =>
  call("checks", { method: "POST", body: JSON.stringify(edit), signal: AbortSignal.timeout(CHECK_MS) });

/**
 * @typedef {{id: string, tab: string, seen: number, edit: Edit}} Sent
 * @typedef {{remark: string | null, changed: boolean, state: Work}} Receipt
 */

/** Answers once the edit is saved. An order that is sent again is not carried out again.
 * @param {Sent} order @param {number} since @returns {Promise<Receipt>} */
export const postEdit = (order, since) => post(`edits?since=${since}`, order);

/** As `postEdit`, but a quick correction is answered with what it leads to, before the server saves it.
 * @param {Sent} order @param {number} since @returns {Promise<Receipt | {preview: Work}>} */
export const postEditOrPreview = (order, since) => post(`edits?since=${since}&preview=true`, order);

/** The borders round the point of a "find" edit. @param {Edit} edit @returns {Promise<Point[][]>} */
export const postCandidates = (edit) => post("candidates", edit);

/** Stop the tracking that follows an edit. The edit itself is kept. @param {{id: string}} order */
export const postCancel = ({ id }) => post(`edits/${id}/cancel`);

/** @param {string} format @returns {Promise<{folder: string, files: string[], notes: string[]}>} */
export const postExport = (format) => post(`exports/${format}`);

/** The files of the last export, as a ZIP file. @param {string} format */
export const getExport = async (format) => (await call(`exports/${format}`)).blob();

/** For each format, why this result cannot be written in it. @returns {Promise<Record<string, string | null>>} */
export const getFormats = () => json("exports");

/**
 * Where each structure's borders cross a line: for each border and frame, the share of the way along it.
 * @param {Point[]} ends @returns {Promise<[string, (number | null)[][]][]>}
 */
export const getCrossings = ([[x0, y0], [x1, y1]]) => json(`crossings?x0=${x0}&y0=${y0}&x1=${x1}&y1=${y1}`);

/** @param {string} address */
export const getPicture = async (address) => createImageBitmap(await (await call(address)).blob());

/** @param {string} root  the queue's address @returns {Promise<Listing>} */
export const getCases = (root) => json(`${root}cases`);

/** Have the server open a case. @param {string} address  of its page @returns {Promise<boolean>} whether it can */
export const openCase = (address) =>
  call(`${address}about`).then(
    () => true,
    (error) => ([NO_ANSWER, RESTARTED].includes(error.status) ? Promise.reject(error) : false),
  );

/** Keep other readers from being sent to a case.
 * @param {string} root @param {string} key @returns {Promise<string | null>} the one who has it already */
export const postReservation = (root, key) => post(`${root}reservations/${encodeURIComponent(key)}`);

/** @param {{done: boolean, seen: number | string, reason?: string}} verdict */
export const postDone = (verdict) => post("done", verdict);

/** @returns {Promise<{version: string, visits: Visit[]}>} */
export const getVisits = () => json("visits");

/** @returns {Promise<Match>} */
export const getMatch = () => json("match");

/** @param {PairPin[]} pins @param {PairPin[]} seen  those that they replace @returns {Promise<Match>} */
export const postPins = (pins, seen) => post("pins", { pins, seen });
