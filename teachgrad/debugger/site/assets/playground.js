// The playground's page: the gallery, the editor, the replay's frame, and the address.
import { readAddress, writeAddress } from "./address.js";
import { Editor } from "./editor.js";
import { packed, unpacked } from "./link.js";
import { Python } from "./python.js";

const NARROW = matchMedia("(max-width: 1079px)");
const MAX_TRACE_BYTES = 200e6;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const gallery = /** @type {HTMLSelectElement} */ (byId("gallery"));
const filePicker = /** @type {HTMLInputElement} */ (byId("file"));
const examples = [...gallery.options].map((option) => option.value).filter(Boolean);

/** The editor's program as the address gives it. @type {Record<string, string>} */
let program = {};
/** Where its replay is, or is to open. 0 leaves that to the runner. */
let step = 0;
/** `code` is missing for an opened trace. `isInWorker`: the worker can show its other steps.
 * @type {{frame: HTMLIFrameElement, name: string, code?: string, isInWorker: boolean} | null} */
let replay = null;
/** Counts the user's choices, so that a late answer to an earlier one is dropped. */
let choice = 0;

const editor = new Editor(byId("editor"), onEdit, run);
const python = new Python(showProgress, (error) => say(error, true));

/** @param {string} text */
function say(text, isError = false) {
  byId("status").textContent = text;
  byId("status").className = isError ? "error" : "";
}

/** @param {number} share */
function showProgress(share) {
  byId("loading").hidden = share === 1;
  byId("progress").setAttribute("value", `${share}`);
}

/** @param {boolean} isShown */
function showCode(isShown) {
  document.body.toggleAttribute("data-shows-code", isShown);
  byId("show-code").ariaPressed = `${isShown}`;
}

function clearReplay() {
  replay?.frame.remove();
  replay = null;
  byId("placeholder").hidden = false;
}

/** The frame is new each time: loading into an old one would add to the browser's history.
 * @param {string} html @param {Omit<NonNullable<typeof replay>, "frame">} about */
function showReplay(html, about) {
  clearReplay();
  const frame = document.createElement("iframe");
  Object.assign(frame, { title: "Replay of the run", sandbox: "allow-scripts", srcdoc: html });
  frame.onload = () => {
    if (document.activeElement === document.body) frame.focus(); // the keys step at once
  };
  replay = { ...about, frame };
  if (NARROW.matches) showCode(false);
  byId("placeholder").hidden = true;
  byId("stage").append(frame);
}

const replayIsOfEditor = () => replay?.code === editor.code;

function updateAddress(isJump = false) {
  writeAddress(step ? { ...program, step: `${step}` } : program, isJump);
}

async function onEdit() {
  const { code } = editor;
  gallery.value = "";
  step = 0;
  if (replay) say("The program has changed. Run (Ctrl+Enter) records it again.");
  const text = await packed(code);
  if (code !== editor.code) return;
  const leavesExample = "example" in program;
  program = { code: text };
  updateAddress(leavesExample);
}

/** Null if the user has stopped it, or has gone on to something else.
 * @param {import("./python.js").Request} request @param {string} meanwhile */
async function ask(request, meanwhile) {
  const own = ++choice;
  say(meanwhile);
  if (replay) replay.isInWorker = false;
  byId("stop").toggleAttribute("disabled", false);
  const result = await python.ask(request);
  if (own !== choice) return null;
  byId("stop").toggleAttribute("disabled", true);
  if (result.isStopped) say("Stopped.");
  else if (result.error) say(result.error, true);
  else say(`${request.name} has ${result.steps} ${result.steps === 1 ? "step" : "steps"}.`);
  return result.isStopped ? null : result;
}

function leaveWhatIsRunning() {
  python.stop();
  byId("stop").toggleAttribute("disabled", true);
  return ++choice;
}

async function run() {
  const { code } = editor;
  const name = `${gallery.value || "program"}.py`;
  byId("run").blur(); // so that the keys go to the replay
  const result = await ask({ name, code, step: replayIsOfEditor() ? 0 : step }, "Running…");
  if (!result) return;
  if (result.html) showReplay(result.html, { name, code, isInWorker: true });
  else {
    clearReplay();
    showCode(true);
  }
  if (result.line && code === editor.code) editor.markLine(result.line);
}

/** @param {number} wanted */
async function showAnotherPart(wanted) {
  if (!replay?.isInWorker) {
    if (byId("stop").hasAttribute("disabled")) say("For the other steps, run or open it again.");
    return;
  }
  const { name, code } = replay;
  const result = await ask({ name, step: wanted }, `Going to step ${wanted}…`);
  if (result?.html) showReplay(result.html, { name, code, isInWorker: true });
}

/** A script is only shown. Anything else is read as a trace. @param {File | undefined} file */
async function openFile(file) {
  if (!file) return;
  if (file.size > MAX_TRACE_BYTES) {
    return say(`${file.name} is too large for a browser. Open it with teachgrad tui.`, true);
  }
  if (/\.py$/i.test(file.name)) {
    leaveWhatIsRunning();
    editor.code = await file.text();
    clearReplay();
    showCode(true);
    say(`${file.name} is in the editor. Press Run to record it.`);
    return onEdit();
  }
  const result = await ask({ name: file.name, file, step: 0 }, `Opening ${file.name}…`);
  if (!result?.html) return;
  showReplay(result.html, { name: file.name, isInWorker: true });
  showCode(false);
}

/** Its replay was made with the site, so it needs no Python. @param {string} name */
async function openExample(name) {
  const own = leaveWhatIsRunning();
  try {
    const { html, code } = await (await fetch(`gallery/${name}.json`)).json();
    if (own !== choice) return;
    gallery.value = name;
    editor.code = code;
    showReplay(html, { name, code, isInWorker: false });
    say("Step with →, or edit and run.");
  } catch {
    say(`The example ${name} could not be loaded.`, true);
  }
}

/** @param {string} text */
async function openLinkedCode(text) {
  const own = leaveWhatIsRunning();
  const code = await unpacked(text).catch(() => null);
  if (own !== choice) return;
  clearReplay();
  showCode(true);
  gallery.value = "";
  if (code === null) return say("The program in this link is damaged or cut short.", true);
  editor.code = code;
  say("This program comes from a link, and has not been run. Read it, then press Run.");
}

async function followAddress() {
  const fields = readAddress();
  const [code, example] = [fields.get("code"), fields.get("example") ?? examples[0]];
  const isKnown = examples.includes(example);
  /** @type {Record<string, string>} */
  const wanted = code === null ? { example: isKnown ? example : examples[0] } : { code };
  const isShown = JSON.stringify(wanted) === JSON.stringify(program) && replayIsOfEditor();
  program = wanted;
  step = Math.max(0, Number.parseInt(fields.get("step") ?? "", 10) || 0);
  if (isShown) tellReplay(step || 1);
  else if (code !== null) await openLinkedCode(code);
  else await openExample(wanted.example);
  if (!isKnown) say(`There is no example called ${example}.`, true);
}

/** @param {number | null} wanted */
function tellReplay(wanted) {
  const message = { type: "go", step: wanted, hasAllSteps: replay?.isInWorker };
  replay?.frame.contentWindow?.postMessage(message, "*");
}

async function copyLink() {
  if (replay && replay.code === undefined) {
    return say("A link cannot hold a trace. Send the file, or a page from teachgrad export.");
  }
  const fields = new URLSearchParams(step ? { ...program, step: `${step}` } : program);
  try {
    await navigator.clipboard.writeText(new URL(`#${fields}`, location.href).href);
    say("Copied a link to this program and step.");
  } catch {
    say("Copy the address of this page: it holds the program and the step.");
  }
}

addEventListener("message", ({ source, data }) => {
  if (!replay || source !== replay.frame.contentWindow) return;
  const keepsAddress = replayIsOfEditor();
  if (data.type === "ready" && keepsAddress && !replay.isInWorker) return tellReplay(step || null);
  if (data.type === "ready") tellReplay(null);
  if ((data.type === "ready" || data.type === "step") && keepsAddress) {
    step = Number(data.step);
    updateAddress(data.isJump);
  }
  if (data.type === "missing") showAnotherPart(Number(data.step));
  if (data.type === "drag") byId("drop").hidden = false;
});
addEventListener("hashchange", followAddress);

gallery.addEventListener("change", () => {
  program = { example: gallery.value };
  step = 0;
  updateAddress(true);
  openExample(gallery.value);
});
gallery.addEventListener("pointerdown", () => {
  gallery.addEventListener("change", () => gallery.blur(), { once: true }); // arrows should step
});
byId("run").addEventListener("click", run);
byId("stop").addEventListener("click", () => python.stop());
byId("show-code").addEventListener("click", () =>
  showCode(!("showsCode" in document.body.dataset)),
);
byId("share").addEventListener("click", copyLink);
byId("open").addEventListener("click", () => filePicker.click());
filePicker.addEventListener("change", () => {
  openFile(filePicker.files?.[0]);
  filePicker.value = "";
});

addEventListener("dragenter", (event) => {
  if (event.dataTransfer?.types.includes("Files")) byId("drop").hidden = false;
});
addEventListener("dragover", (event) => event.preventDefault());
for (const type of ["dragleave", "click"]) {
  byId("drop").addEventListener(type, () => byId("drop").toggleAttribute("hidden", true));
}
addEventListener(
  "drop",
  (event) => {
    byId("drop").hidden = true;
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    openFile(event.dataTransfer.files[0]);
  },
  { capture: true },
);

showCode(!NARROW.matches);
followAddress();
