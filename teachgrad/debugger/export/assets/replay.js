// Buttons, keys and clicks. page.py joins the modules that this one imports into one script.
import {
  followAddress,
  go,
  goToEnd,
  goToMatch,
  goToNearestOf,
  goToStart,
  markMatches,
  seek,
  step,
  togglePlay,
} from "./cursor.js";
import { bodyOf, byId, film, inputById, lastStep } from "./film.js";
import { arrange, hasHooks, openPane, openToRead, restorePanes, toggleEnlarged } from "./layout.js";
import { reveal } from "./panes.js";
import { fitGraph, zoomBy } from "./zoom.js";

const SIDEWAYS_PIXELS = 60;

function focusSearch() {
  openPane("timeline");
  inputById("search").select();
}

const focusedPane = () => document.activeElement?.closest("section")?.id;
const focusedBody = () => document.activeElement?.closest(".body");

/** @type {Record<string, () => void>} */
const buttons = {
  first: goToStart,
  back: () => go(step - 1),
  on: () => go(step + 1),
  last: goToEnd,
  play: togglePlay,
  hook: () => seek("hook", 1),
  "hook-back": () => seek("hook", -1),
  pass: () => seek("starts", 1),
  "pass-back": () => seek("starts", -1),
  match: () => goToMatch(1),
  "match-back": () => goToMatch(-1),
  "zoom-in": () => zoomBy(1.25),
  "zoom-out": () => zoomBy(0.8),
  fit: fitGraph,
  "open-findings": () => openToRead("findings"),
};

/** @type {Record<string, () => void>} */
const keys = {
  Home: buttons.first,
  ArrowLeft: buttons.back,
  h: buttons.back,
  ArrowRight: buttons.on,
  l: buttons.on,
  End: buttons.last,
  " ": buttons.play,
  n: buttons.hook,
  N: buttons["hook-back"],
  p: buttons.pass,
  P: buttons["pass-back"],
  "/": focusSearch,
  ".": buttons.match,
  ",": buttons["match-back"],
  "+": buttons["zoom-in"],
  "=": buttons["zoom-in"],
  "-": buttons["zoom-out"],
  0: buttons.fit,
  w: buttons["open-findings"],
  "?": () => openToRead("help"),
  z: () => toggleEnlarged(focusedPane() ?? "graph"),
  H: () => focusedBody()?.scrollBy(-SIDEWAYS_PIXELS, 0),
  L: () => focusedBody()?.scrollBy(SIDEWAYS_PIXELS, 0),
};

/** Moves the focus to the next row or box. False if there is none, so that the pane scrolls.
 * @param {Element} body @param {number} direction */
function chooseNext(body, direction) {
  const choices = [...body.querySelectorAll("[data-step]:not(button)")];
  const chosen = choices.indexOf(/** @type {Element} */ (document.activeElement));
  const current = choices.findIndex((each) => each.matches(".now, .focus"));
  const next = choices[chosen >= 0 ? chosen + direction : Math.max(0, current)];
  if (!(next instanceof HTMLElement || next instanceof SVGElement)) return false;
  Object.assign(next, { tabIndex: -1, role: "link" });
  next.focus({ preventScroll: true });
  reveal(body, next);
  return true;
}

/** The pass whose column is at `x`, if any. @param {Element} row @param {number} x */
function stepInChart(row, x) {
  const text = new Range();
  text.selectNodeContents(row);
  const { left, width } = text.getBoundingClientRect();
  const column = Math.floor(((x - left) / width) * row.textContent.length);
  return film.chart.steps[column - film.chart.left];
}

/** After a click in a pane the arrows still step. After Tab they belong to the pane. */
let cameByTab = false;

/** Whether the key did something. @param {KeyboardEvent} event @param {Element} target */
function onKey({ key, shiftKey }, target) {
  const body = focusedBody();
  if (target.id === "search") {
    if (key === "Enter") goToMatch(shiftKey ? -1 : 1);
    if (key === "Escape") bodyOf("timeline").focus();
    return key === "Enter" || key === "Escape";
  }
  if (key === "Escape") return restorePanes();
  if (target.matches("button") && (key === " " || key === "Enter")) return false;
  if (key === "Enter" && !shiftKey && target.matches("[data-step]")) {
    goToNearestOf(target);
    return true;
  }
  if (body && (key === "ArrowDown" || key === "ArrowUp")) {
    return chooseNext(body, key === "ArrowDown" ? 1 : -1);
  }
  const scrolls = body && (cameByTab || shiftKey) && body.scrollWidth > body.clientWidth;
  const sideways = { ArrowLeft: keys.H, ArrowRight: keys.L }[key];
  const action = scrolls && sideways ? sideways : keys[key];
  action?.();
  return Boolean(action);
}

/** The keys that notebook.js hands on to the notebook around the replay.
 * @param {KeyboardEvent} event */
function isForNotebook({ key, shiftKey, ctrlKey, metaKey, altKey }) {
  if (key === "Enter") return shiftKey || ctrlKey || metaKey || altKey;
  return key === "Escape" || (key === "s" && (ctrlKey || metaKey));
}

document.addEventListener("keydown", (event) => {
  const { key, code, keyCode, shiftKey, ctrlKey, metaKey, altKey } = event;
  if (key === "Tab") cameByTab = true;
  if (!(ctrlKey || metaKey || altKey) && onKey(event, /** @type {Element} */ (event.target))) {
    event.preventDefault();
  } else if (parent !== window && isForNotebook(event)) {
    event.preventDefault();
    const pressed = { key, code, keyCode, shiftKey, ctrlKey, metaKey, altKey };
    parent.postMessage({ type: "key", pressed }, "*");
  }
});
document.addEventListener("dragenter", (event) => {
  if (event.dataTransfer?.types.includes("Files")) parent.postMessage({ type: "drag" }, "*");
});
document.addEventListener("pointerdown", () => {
  cameByTab = false;
});
document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const button = target.closest("button");
  if (event.detail) button?.blur(); // clicked, not pressed by a key: Space should play
  if (button) buttons[button.id]?.();
  const link = target.closest("[data-step]");
  if (!link || !(button || getSelection()?.isCollapsed)) return;
  if (button) restorePanes(); // from a finding, to see its step
  const inChart = target.closest("#run") && stepInChart(link, event.clientX);
  if (inChart) go(inChart, true);
  else goToNearestOf(link);
});
byId("slider").addEventListener("input", () => go(Number(inputById("slider").value)));
byId("search").addEventListener("input", markMatches);

Object.assign(byId("slider"), { min: film.first, max: lastStep });
bodyOf("run").title = "Click a column to go to its pass, or a name to go to its gradient";
const hasPasses = film.frames.some((frame) => frame.starts);
for (const id of ["hook", "hook-back"]) byId(id).toggleAttribute("disabled", !hasHooks);
for (const id of ["pass", "pass-back"]) byId(id).toggleAttribute("disabled", !hasPasses);
arrange();
followAddress();
if (parent !== window) parent.postMessage({ type: "ready", step }, "*");
