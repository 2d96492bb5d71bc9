/** Loads pictures as fast as the link allows: the newest wish wins, and a pause brings the exact picture. */

import { getPicture } from "./api.js";

const AT_ONCE = 3; // hides the delay of a tunnel
const PAUSE_MS = 150;

/**
 * @typedef {object} Wish
 * @property {string} path
 * @property {Record<string, number>} [query]
 * @property {[number, number]} window  the grey values that are black and white
 * @property {(bitmap: ImageBitmap) => void} show
 */

export class Pictures {
  /** @type {(Wish & {format: string}) | null} */
  #next = null;
  #asked = 0;
  #shown = 0;
  #underWay = 0;
  #pause = 0;
  #fail;
  /** @type {Promise<unknown>} Pictures that arrive together get a screen frame each, so none is wasted. */
  #drawn = Promise.resolve();

  /** @param {(error: Error) => void} fail */
  constructor(fail) {
    this.#fail = fail;
  }

  /** @param {Wish} wish */
  want(wish) {
    const ask = (/** @type {string} */ format) => {
      this.#next = { ...wish, format };
      this.#load();
    };
    ask("jpeg");
    clearTimeout(this.#pause);
    this.#pause = setTimeout(ask, PAUSE_MS, "png");
  }

  async #load() {
    if (!this.#next || this.#underWay >= AT_ONCE) return;
    const { path, query, window, format, show } = this.#next;
    const [ticket, [low, high]] = [++this.#asked, window];
    const fields = Object.entries({ ...query, low, high, format }).map(([key, value]) => [key, `${value}`]);
    this.#next = null;
    this.#underWay++;
    try {
      const bitmap = await getPicture(`${path}?${new URLSearchParams(fields)}`);
      await (this.#drawn = this.#drawn.then(async () => {
        if (ticket < this.#shown) return bitmap.close();
        this.#shown = ticket;
        show(bitmap);
        await new Promise(requestAnimationFrame);
      }));
    } catch (error) {
      this.#fail(/** @type {Error} */ (error));
    } finally {
      this.#underWay--;
      this.#load();
    }
  }
}
