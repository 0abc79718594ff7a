// The frames that frames.py has made, and where the page's elements are.

/**
 * Markup is given by its place in `Film.pool`. A pane is its title, and then its pieces.
 * @typedef {object} Frame
 * @property {boolean} hook  a hook fires or is skipped
 * @property {boolean} starts  a pass starts
 * @property {number} pass
 * @property {string} module
 * @property {string} line  the row in the timeline
 * @property {{file: number, line: number, title: number, current: number} | null} source
 * @property {Record<string, number[]>} panes
 *
 * @typedef {object} Film
 * @property {number} first  the step of the first frame
 * @property {number} start  the step to open at
 * @property {number} total  steps in the run, which may be more than there are frames
 * @property {Frame[]} frames
 * @property {Record<string, string>} lists  the panes that are the same at every step
 * @property {{left: number, steps: number[]}} chart  of the whole run: the column of text at which
 *   its plots begin, and from there on the step of each column
 * @property {Record<number, number[]>} files
 * @property {string[]} pool
 */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));
/** @param {string} pane */
export const bodyOf = (pane) => /** @type {HTMLElement} */ (byId(pane).querySelector(".body"));

/** @param {string} text @returns {Promise<Film>} */
function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

export const film = await unpack(byId("film").textContent);
export const lastStep = film.first + film.frames.length - 1;
/** @param {number} step */
export const frameAt = (step) => film.frames[step - film.first];
