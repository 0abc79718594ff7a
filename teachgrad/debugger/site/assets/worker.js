// The worker: loads Pyodide, and hands each request from python.js to runner.py.

const RUNTIME = new URL("../runtime/", import.meta.url).href;
const RUNNER = "teachgrad.debugger.site.runner";
const TRACE = "/tmp/trace";
const SHARE_OF_DOWNLOAD = 0.7; // of the progress bar
// These import what a run needs, so that the user's does not wait for that.
const FIRST_RUN = "import torch; torch.nn.Linear(1, 1)(torch.ones(1)).backward()";
const IMPORTS = "import teachgrad.nn, teachgrad.optim; teachgrad.tensor; del teachgrad";

/** Pyodide reports no progress, so count what it fetches. @param {number} total */
function countDownloads(total) {
  const plainFetch = fetch;
  let received = 0;
  globalThis.fetch = async (address) => {
    const response = await plainFetch(address);
    if (!response.ok || !response.body) return response;
    const counter = new TransformStream({
      transform(chunk, output) {
        received += chunk.byteLength;
        postMessage({ progress: SHARE_OF_DOWNLOAD * Math.min(1, received / total) });
        output.enqueue(chunk);
      },
    });
    return new Response(response.body.pipeThrough(counter), response);
  };
  return () => {
    globalThis.fetch = plainFetch;
  };
}

/** @type {import("pyodide").PyodideAPI} */
let pyodide;

function renewEngine() {
  pyodide.pyimport(RUNNER).forget_engine();
  pyodide.pyimport(RUNNER);
  pyodide.runPython(IMPORTS);
}

/** @param {{packages: string[], bytes: number}} settings */
async function load({ packages, bytes }) {
  const stopCounting = countDownloads(bytes);
  /** @type {typeof import("pyodide")} */
  const { loadPyodide } = await import(`${RUNTIME}pyodide.mjs`);
  pyodide = await loadPyodide({ indexURL: RUNTIME, packageBaseUrl: RUNTIME, packages });
  stopCounting();
  pyodide.runPython("import sys; sys.dont_write_bytecode = False"); // teachgrad is imported often
  postMessage({ progress: 0.8 });
  pyodide.pyimport(RUNNER).run(FIRST_RUN, "first_run.py", TRACE, 0);
  postMessage({ progress: 0.95 });
  renewEngine();
  postMessage({ progress: 1 });
}

/** @param {import("./python.js").Request} request */
async function answer({ name, step, code, file }) {
  const runner = pyodide.pyimport(RUNNER);
  if (file) pyodide.FS.writeFile(TRACE, new Uint8Array(await file.arrayBuffer()));
  if (code === undefined) return postMessage(JSON.parse(runner.show(TRACE, name, step)));
  postMessage(JSON.parse(runner.run(code, name, TRACE, step)));
  renewEngine();
}

/** @param {unknown} error */
function fail(error) {
  const reason = `${error}`.trim().split("\n").at(-1);
  postMessage({ error: `Python has failed: ${reason}. Run starts it again.`, isFatal: true });
}

let queue = Promise.resolve();
addEventListener("message", ({ data }) => {
  queue = queue.then(() => (data.packages ? load(data) : answer(data))).catch(fail);
});
addEventListener("unhandledrejection", (event) => fail(event.reason));
