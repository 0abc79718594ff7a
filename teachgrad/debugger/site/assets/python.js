// Python, in a worker. A program cannot be interrupted there, so stopping it ends the worker.

/**
 * @typedef {object} Result  what runner.py returns
 * @property {string} [html]  the replay
 * @property {number} [steps]
 * @property {string} [error]
 * @property {number} [line]  of the error
 * @property {boolean} [isFatal]  the worker cannot go on
 * @property {boolean} [isStopped]
 *
 * @typedef {object} Request  with neither code nor a file, it is for another part of the last trace
 * @property {string} name
 * @property {number} step
 * @property {string} [code]
 * @property {Blob} [file]
 */

export class Python {
  /** @type {Worker | null} */
  #worker = null;
  /** @type {((result: Result) => void) | null} */
  #answer = null;
  #onProgress;
  #onFailure;

  /** @param {(share: number) => void} onProgress  1 once it is ready
   * @param {(error: string) => void} onFailure  while no request is waiting */
  constructor(onProgress, onFailure) {
    this.#onProgress = onProgress;
    this.#onFailure = onFailure;
    this.#start();
  }

  #start() {
    // Made from a blob, a worker is bound by the page's Content-Security-Policy.
    const source = `import ${JSON.stringify(new URL("worker.js", import.meta.url))};`;
    const address = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
    const worker = new Worker(address, { type: "module" });
    worker.onmessage = ({ data }) => {
      if ("progress" in data) this.#onProgress(data.progress);
      else this.#finish(data);
    };
    worker.onerror = () => this.#finish({ error: "Python could not be loaded.", isFatal: true });
    const { packages = "", downloadBytes } = document.body.dataset;
    worker.postMessage({ packages: packages.split(" "), bytes: Number(downloadBytes) });
    this.#onProgress(0);
    this.#worker = worker;
    return worker;
  }

  /** @param {Result} result */
  #finish(result) {
    if (result.isFatal || result.isStopped) {
      this.#worker?.terminate();
      this.#worker = null;
      this.#onProgress(1);
    }
    if (this.#answer) this.#answer(result);
    else if (result.error) this.#onFailure(result.error);
    this.#answer = null;
  }

  /** It takes the place of a request that is under way.
   * @param {Request} request @returns {Promise<Result>} */
  ask(request) {
    this.stop();
    (this.#worker ?? this.#start()).postMessage(request);
    return new Promise((resolve) => {
      this.#answer = resolve;
    });
  }

  stop() {
    if (!this.#answer) return;
    this.#finish({ isStopped: true });
    this.#start();
  }
}
