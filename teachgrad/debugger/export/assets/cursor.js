// The current step, and the ways to move it.
import { readAddress, writeAddress } from "./address.js";
import { bodyOf, byId, film, frameAt, inputById, lastStep } from "./film.js";
import { showStep } from "./panes.js";

const MILLISECONDS_PER_STEP = 1200;

export let step = film.start;
let player = 0;
/** A frame has no address of its own. The playground around it keeps one. */
const hasAddress = location.protocol !== "about:";
/** The playground has the whole trace, and can make a page of any part of it. */
let hostHasAllSteps = false;

/** @param {number} wanted @param {boolean} isJump  Back undoes a jump, but not each single step */
export function go(wanted, isJump = false) {
  if (!frameAt(wanted) && wanted >= 1 && wanted <= film.total) {
    if (hostHasAllSteps) parent.postMessage({ type: "missing", step: wanted }, "*");
    else byId("message").textContent = `Step ${wanted} is not in this page.`;
    return;
  }
  step = Math.max(film.first, Math.min(lastStep, wanted));
  showStep(step);
  if (hasAddress) writeAddress({ step: `${step}` }, isJump);
  else parent.postMessage({ type: "step", step, isJump }, "*");
}

export const goToStart = () => go(hostHasAllSteps ? 1 : film.first, true);
export const goToEnd = () => go(hostHasAllSteps ? film.total : lastStep, true);

/** `data-step` may hold several steps. @param {Element} element */
export function goToNearestOf(element) {
  const steps = (element.getAttribute("data-step") ?? "").split(" ").map(Number);
  steps.sort((a, b) => Math.abs(a - step) - Math.abs(b - step));
  if (steps[0]) go(steps[0], true);
}

/** @param {"hook" | "starts"} mark @param {number} direction */
export function seek(mark, direction) {
  for (let at = step + direction; frameAt(at); at += direction) {
    if (frameAt(at)[mark]) return go(at, true);
  }
  const which = `${direction > 0 ? "later" : "earlier"} ${mark === "hook" ? "hook" : "pass"}`;
  byId("message").textContent = `This page has no ${which}.`;
}

export function togglePlay() {
  const playOn = () => (step < lastStep ? go(step + 1) : togglePlay());
  clearInterval(player);
  player = player ? 0 : setInterval(playOn, MILLISECONDS_PER_STEP);
  byId("play").textContent = player ? "pause" : "play";
  if (player) go(step < lastStep ? step + 1 : film.first);
}

/** Marks the rows of the timeline that hold the text searched for. Returns their steps. */
export function markMatches() {
  const wanted = inputById("search").value.trim().toLowerCase();
  const found = [];
  for (const [index, row] of [...bodyOf("timeline").children].entries()) {
    const matches = wanted !== "" && row.textContent.toLowerCase().includes(wanted);
    row.classList.toggle("match", matches);
    if (matches) found.push(film.first + index);
  }
  byId("matches").textContent = wanted && `${found.length} found`;
  return found;
}

/** At either end the search wraps around. @param {number} direction */
export function goToMatch(direction) {
  const found = markMatches();
  if (direction < 0) found.reverse();
  const next = found.find((each) => (each - step) * direction > 0) ?? found[0];
  if (next) go(next, true);
}

export function followAddress() {
  const wanted = (hasAddress && Number.parseInt(readAddress().get("step") ?? "", 10)) || film.start;
  step = Math.max(film.first, Math.min(lastStep, wanted));
  showStep(step);
  if (step !== wanted) byId("message").textContent = `Step ${wanted} is not in this page.`;
}

addEventListener("hashchange", followAddress);
addEventListener("message", ({ source, data }) => {
  if (source !== parent) return;
  if (data.type === "theme") document.documentElement.style.colorScheme = data.scheme;
  if (data.type === "go") {
    hostHasAllSteps = data.hasAllSteps;
    if (Number.isInteger(data.step) && data.step !== step) go(data.step);
  }
});
