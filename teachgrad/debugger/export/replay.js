// Shows the frames that frames.py has made. It works out nothing about the run itself.
const MILLISECONDS_PER_STEP = 1200;
const byId = (id) => document.getElementById(id);
const bodyOf = (pane) => byId(pane).querySelector(".body");

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return JSON.parse(await new Response(stream).text());
}

const film = await unpack(byId("film").textContent);
const last = film.first + film.frames.length - 1;
const frameAt = (number) => film.frames[number - film.first];
let step = film.first;
let player = null;

function fill(pane, [title, ...pieces]) {
  byId(pane).querySelector("h2").innerHTML = film.pool[title];
  bodyOf(pane).innerHTML = pieces.map((piece) => film.pool[piece]).join("");
}

// Not scrollIntoView, which would scroll a notebook around the replay too.
function reveal(pane) {
  const body = bodyOf(pane);
  const wanted = body.querySelector(".now, .focus")?.getBoundingClientRect();
  if (!wanted) return;
  const view = body.getBoundingClientRect();
  const margin = view.height / 4;
  body.scrollTop += Math.min(0, wanted.top - view.top - margin);
  body.scrollTop += Math.max(0, wanted.bottom - view.bottom + margin);
  if (pane === "graph" && (wanted.left < view.left || wanted.right > view.right)) {
    body.scrollLeft += (wanted.left + wanted.right - view.left - view.right) / 2;
  }
}

function showSource() {
  let from = step;
  while (from > film.first && !frameAt(from).source) from--; // some steps have no line of their own
  if (!frameAt(from).source) {
    bodyOf("source").textContent = "The trace has no source for this step.";
    return;
  }
  const [file, number, title, current] = frameAt(from).source;
  const lines = [...film.files[file]];
  if (from === step) lines[number - 1] = current;
  fill("source", [title, ...lines]);
}

function revealAll() {
  for (const pane of ["source", "graph", "timeline", "order"]) reveal(pane);
}

function go(wanted) {
  const rows = bodyOf("timeline").children;
  rows[step - film.first].classList.remove("now");
  step = Math.max(film.first, Math.min(last, wanted));
  rows[step - film.first].classList.add("now");
  const frame = frameAt(step);
  for (const [pane, pieces] of Object.entries(frame.panes)) fill(pane, pieces);
  showSource();
  revealAll();
  byId("slider").value = step;
  byId("position").value = `${frame.pass ? `pass ${frame.pass} · ` : ""}step ${step} of ${film.total}`;
}

function seek(mark, direction) {
  for (let at = step + direction; frameAt(at); at += direction) {
    if (frameAt(at)[mark]) return go(at);
  }
}

function togglePlay() {
  const playOn = () => (step < last ? go(step + 1) : togglePlay());
  player = player ? clearInterval(player) : setInterval(playOn, MILLISECONDS_PER_STEP);
  byId("play").textContent = player ? "pause" : "play";
  if (player) go(step < last ? step + 1 : film.first);
}

const buttons = {
  first: () => go(film.first),
  back: () => go(step - 1),
  on: () => go(step + 1),
  last: () => go(last),
  play: togglePlay,
  hook: () => seek("hook", 1),
  pass: () => seek("starts", 1),
};
const keys = {
  Home: buttons.first,
  ArrowLeft: buttons.back,
  h: buttons.back,
  ArrowRight: buttons.on,
  l: buttons.on,
  End: buttons.last,
  " ": togglePlay,
  n: buttons.hook,
  N: () => seek("hook", -1),
  p: buttons.pass,
  P: () => seek("starts", -1),
};

for (const [id, action] of Object.entries(buttons)) byId(id).addEventListener("click", action);
byId("slider").addEventListener("input", (event) => go(Number(event.target.value)));
document.addEventListener("keydown", (event) => {
  const pressesButton = event.key === " " && event.target.matches("button");
  if (event.ctrlKey || event.metaKey || event.altKey || pressesButton || !keys[event.key]) return;
  event.preventDefault();
  keys[event.key]();
});
document.addEventListener("click", (event) => {
  const target = Number(event.target.closest("[data-step]")?.dataset.step);
  if (frameAt(target) && getSelection().isCollapsed) go(target);
});
addEventListener("resize", revealAll);

Object.assign(byId("slider"), { min: film.first, max: last });
byId("hook").disabled = !film.frames.some((frame) => frame.hook);
byId("pass").disabled = !film.frames.some((frame) => frame.starts);
bodyOf("timeline").innerHTML = film.frames.map((frame) => frame.line).join("");
go(film.start);
