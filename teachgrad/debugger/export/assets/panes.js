// Puts a frame into the panes. It works out nothing about the run itself.
import { bodyOf, byId, film, frameAt, inputById } from "./film.js";
import { scaleGraph } from "./zoom.js";

/** What each pane shows. One that stays the same keeps its focus and scroll. */
const contents = new Map();

/** @param {string} pane @param {number[]} titleAndPieces */
function fill(pane, [title, ...pieces]) {
  const heading = /** @type {HTMLElement} */ (byId(pane).querySelector("h2"));
  heading.innerHTML = film.pool[title];
  const html = pieces.map((piece) => film.pool[piece]).join("");
  if (contents.get(pane) === html) return;
  contents.set(pane, html);
  const body = bodyOf(pane);
  if (body.contains(document.activeElement)) body.focus({ preventScroll: true });
  body.innerHTML = html;
  if (pane === "why" || pane === "values") body.scrollTo(0, 0);
}

/** Not scrollIntoView, which would scroll a notebook around the replay too.
 * @param {Element} body @param {Element | null} element */
export function reveal(body, element) {
  if (!element) return;
  const wanted = element.getBoundingClientRect();
  const view = body.getBoundingClientRect();
  const margin = Math.max(0, Math.min(view.height / 4, (view.height - wanted.height) / 2));
  body.scrollTop += Math.min(0, wanted.top - view.top - margin);
  body.scrollTop += Math.max(0, wanted.bottom - view.bottom + margin);
  if (element instanceof SVGElement && (wanted.left < view.left || wanted.right > view.right)) {
    body.scrollLeft += (wanted.left + wanted.right - view.left - view.right) / 2;
  }
}

export function revealCurrent() {
  scaleGraph();
  for (const body of document.querySelectorAll(".body:not(.prose)")) {
    reveal(body, body.querySelector(".now, .focus"));
  }
}

/** Some steps have no line of their own, and keep the file of the last that had.
 * @param {number} step */
function showSource(step) {
  let from = step;
  while (from > film.first && !frameAt(from).source) from--;
  const source = frameAt(from).source;
  if (!source) {
    contents.delete("source");
    bodyOf("source").textContent = " The trace has no source for this step.";
    return;
  }
  const lines = [...film.files[source.file]];
  if (from === step) lines[source.line - 1] = source.current;
  fill("source", [source.title, ...lines]);
}

/** @param {number} step */
export function showStep(step) {
  const frame = frameAt(step);
  bodyOf("timeline").querySelector(".now")?.classList.remove("now");
  bodyOf("timeline").children[step - film.first].classList.add("now");
  for (const [pane, pieces] of Object.entries(frame.panes)) fill(pane, pieces);
  showSource(step);
  inputById("slider").value = `${step}`;
  const pass = frame.pass ? `pass ${frame.pass} · ` : "";
  byId("position").textContent = `${pass}step ${step} of ${film.total}`;
  byId("module").textContent = frame.module;
  for (const row of bodyOf("modules").children) {
    row.classList.toggle("now", row.getAttribute("data-module") === frame.module);
  }
  byId("message").textContent = "";
  revealCurrent();
}

byId("run").toggleAttribute("data-empty", !film.chart.steps.length);
bodyOf("timeline").innerHTML = film.frames.map((frame) => frame.line).join("");
for (const [pane, html] of Object.entries(film.lists)) {
  bodyOf(pane).innerHTML = html;
  byId(pane).toggleAttribute("data-empty", !html);
}
