// Which panes have a place of their own at this size, which are tabs, and which is enlarged.
import { bodyOf, byId, film } from "./film.js";
import { revealCurrent } from "./panes.js";

const PLACED = {
  full: ["source", "timeline", "graph", "order", "why"],
  wide: ["source", "timeline", "graph", "why"],
  medium: ["source", "graph", "why"],
  landscape: ["why"],
  portrait: ["why"],
};
const ROOM_TO_READ = 220; // pixels
const sections = [...document.querySelectorAll("section")];
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
export const hasHooks = film.frames.some((frame) => frame.hook);

let chosenTab = "";
let enlarged = "";

/** @returns {keyof typeof PLACED} */
function layoutForWindow() {
  if (innerHeight < 380) return innerWidth < 480 ? "portrait" : "landscape";
  if (innerWidth < 640) return "portrait";
  if (innerWidth < 1040) return "medium";
  return hasHooks && innerHeight >= 540 ? "full" : "wide";
}

export function arrange() {
  const layout = layoutForWindow();
  const placed = PLACED[layout];
  const tabs = sections.filter((each) => !placed.includes(each.id) && !("empty" in each.dataset));
  const preferred = [chosenTab, "source", hasHooks ? "order" : "", "values"];
  const open = preferred.find((id) => tabs.some((tab) => tab.id === id));
  main.dataset.layout = enlarged ? "enlarged" : layout;
  byId("tabs").hidden = Boolean(enlarged);
  for (const section of sections) {
    const { id } = section;
    section.hidden = enlarged ? id !== enlarged : !placed.includes(id) && id !== open;
    section.style.gridArea = placed.includes(id) && !enlarged ? id : "extra";
    byId(`enlarge-${id}`).ariaPressed = `${id === enlarged}`;
    byId(`enlarge-${id}`).textContent = id === enlarged ? "restore" : "⤢";
    byId(`tab-${id}`).hidden = !tabs.includes(section);
    byId(`tab-${id}`).ariaPressed = `${id === open}`;
  }
  revealCurrent();
}

/** @param {string} pane */
export function openPane(pane) {
  if (!byId(`tab-${pane}`).hidden) chosenTab = pane;
  if (enlarged) enlarged = pane;
  arrange();
}

/** @param {string} pane */
export function toggleEnlarged(pane) {
  enlarged = enlarged ? "" : pane;
  arrange();
}

/** A pane that is opened to be read is enlarged if it has little room. @param {string} pane */
export function openToRead(pane) {
  openPane(pane);
  if (!enlarged && bodyOf(pane).clientHeight < ROOM_TO_READ) toggleEnlarged(pane);
  bodyOf(pane).focus({ preventScroll: true });
}

/** Whether there was a pane to restore. */
export function restorePanes() {
  if (!enlarged) return false;
  toggleEnlarged("");
  return true;
}

/** @param {string} id @param {string} text @param {() => void} action */
function newButton(id, text, action) {
  const button = Object.assign(document.createElement("button"), { id, type: "button" });
  button.textContent = text;
  button.addEventListener("click", action);
  return button;
}

for (const { id, dataset } of sections) {
  const name = dataset.tab ?? id;
  const enlarge = newButton(`enlarge-${id}`, "⤢", () => toggleEnlarged(id));
  Object.assign(enlarge, {
    ariaLabel: `Enlarge or restore ${name}`,
    title: "Enlarge or restore (z)",
  });
  byId(id).querySelector(".bar")?.append(enlarge);
  byId("tabs").append(newButton(`tab-${id}`, id === "help" ? "?" : name, () => openPane(id)));
  byId(`tab-${id}`).ariaLabel = name;
  Object.assign(bodyOf(id), { tabIndex: 0, role: "group", ariaLabel: name });
}
addEventListener("resize", arrange);
