/** Every call to the server. Addresses are relative to the page's base, which holds the token. */

/** @import {About, Order, Tracking, Work} from "./types.js" */

export const NO_ANSWER = 0;
export const CONFLICT = 409;
export const REFUSED = [413, 422];

export class ServerError extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {string} path @param {RequestInit} [options] */
async function call(path, options) {
  const response = await fetch(path, options).catch(() => null);
  if (!response || response.status === 403) {
    const advice = "If it has stopped, run stdsnake edit again and open the address that it prints.";
    throw new ServerError(`The server does not answer. ${advice}`, NO_ANSWER);
  }
  if (!response.ok) throw new ServerError(await response.text(), response.status);
  return response;
}

/** @param {string} path @param {RequestInit} [options] */
const json = async (path, options) => (await call(path, options)).json();

/** @param {string} path @param {object} [body] */
const post = (path, body = {}) => json(path, { method: "POST", body: JSON.stringify(body) });

/** @returns {Promise<About>} */
export const getAbout = () => json("about");

/** @returns {Promise<{revision: number, tracking: Tracking | null, overview: number}>} */
export const getStatus = () => json("status");

/** @param {number} since  a revision, or -1 @returns {Promise<Work>} */
export const getWork = (since) => json(`state?since=${since}`);

/** @param {Order} order @param {number} since @returns {Promise<{remark: string | null, state: Work}>} */
export const postEdit = (order, since) => post(`edits?since=${since}`, order);

/** Stop the tracking that follows an edit. The edit itself is kept. @param {{id: string}} order */
export const postCancel = ({ id }) => post(`edits/${id}/cancel`);

/** @param {string} format @returns {Promise<{folder: string, files: string[], notes: string[]}>} */
export const postExport = (format) => post(`exports/${format}`);

/** @param {string} address */
export const getPicture = async (address) => createImageBitmap(await (await call(address)).blob());
