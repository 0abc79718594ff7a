// Zoom, fit and pan in the graph. Touch screens pan by scrolling.
import { bodyOf } from "./film.js";

const SMALLEST_READABLE = 0.75;
const DRAG_PIXELS = 4;
const viewport = bodyOf("graph");

/** "auto" fits the graph as long as it stays readable. @type {number | "auto" | "fit"} */
let zoom = "auto";
let scale = 1;

export function scaleGraph() {
  const svg = viewport.querySelector("svg");
  if (!svg || !viewport.clientWidth) return;
  const { width, height } = svg.viewBox.baseVal;
  const room = viewport.getBoundingClientRect();
  const fitting = Math.min((room.width - 4) / width, (room.height - 10) / height);
  if (zoom === "fit") scale = Math.min(2, fitting);
  else if (zoom === "auto") scale = Math.max(SMALLEST_READABLE, Math.min(1.15, fitting));
  else scale = zoom;
  svg.style.width = `${width * scale}px`;
  svg.style.height = `${height * scale}px`;
}

/** What is in the middle of the pane stays there. @param {number} factor */
export function zoomBy(factor) {
  const x = (viewport.scrollLeft + viewport.clientWidth / 2) / viewport.scrollWidth;
  const y = (viewport.scrollTop + viewport.clientHeight / 2) / viewport.scrollHeight;
  zoom = Math.max(0.05, Math.min(4, scale * factor));
  scaleGraph();
  viewport.scrollLeft = x * viewport.scrollWidth - viewport.clientWidth / 2;
  viewport.scrollTop = y * viewport.scrollHeight - viewport.clientHeight / 2;
}

export function fitGraph() {
  zoom = "fit";
  scaleGraph();
}

viewport.addEventListener("wheel", (event) => {
  if (!event.ctrlKey) return; // a pinch on a touchpad comes with Ctrl too
  event.preventDefault();
  zoomBy(Math.exp(-event.deltaY / 400));
});

let pressed = { x: 0, y: 0, left: 0, top: 0 };
viewport.addEventListener("pointerdown", (event) => {
  const { scrollLeft: left, scrollTop: top } = viewport;
  pressed = { x: event.clientX, y: event.clientY, left, top };
});
viewport.addEventListener("pointermove", (event) => {
  if (event.pointerType !== "mouse" || event.buttons !== 1) return;
  const [right, down] = [event.clientX - pressed.x, event.clientY - pressed.y];
  if (Math.hypot(right, down) < DRAG_PIXELS) return;
  viewport.setPointerCapture(event.pointerId); // so the drag does not end in a click on a box
  viewport.scrollTo(pressed.left - right, pressed.top - down);
});
