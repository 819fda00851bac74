// Takes a reader from case to case, and sends each key to whatever it belongs to.

import { brush } from "./brush.js";
import { Outbox } from "./outbox.js";
import { Stage } from "./stage.js";
import { choice, number } from "./typed.js";

const $ = (id) => document.getElementById(id);
const state = JSON.parse($("state").textContent);
const { cases } = state;
// Revisions follow the server's clock, so that they order answers given on different computers.
const skew = state.now - Date.now();
const stage = new Stage();
const outbox = new Outbox(cases.map((item) => item.token), { changed: report, overruled });
const loads = new Map();
let place, visit = 0, shownPhoto, openedAt, watchedSince, refusal = "";

const desk = {
  stage,
  ready: false,
  button: (key) => document.querySelector(`[data-key="${key}"]`),
  press: (key, pressed) => desk.button(key).setAttribute("aria-pressed", pressed),
  justOpened: () => performance.now() - openedAt < 500,
  answer({ value = null, runs = null }) {
    const item = cases[place];
    countTime();
    const revision = Math.max(item.revision + 1, Math.round(Date.now() + skew));
    const answer = { revision, value, runs, seconds: Math.round(item.seconds * 100) / 100 };
    adopt(item, answer);
    refusal = "";
    outbox.put(item.token, answer);
  },
  advance(given) {
    $("last").textContent = `Case ${place + 1}: ${given}.`;
    if (place + 1 < cases.length) open(place + 1);
    else nextUnread();
  },
};
const widget = { choice, number, brush }[state.widget](desk);

function adopt(item, { revision, value, runs }) {
  Object.assign(item, { revision, value, runs, done: value !== null || runs !== null });
}

function countTime() {
  if (watchedSince) cases[place].seconds += (performance.now() - watchedSince) / 1000;
  watchedSince = desk.ready && !document.hidden ? performance.now() : null;
}

async function fetchAnswer(item) {
  const response = await fetch(`${item.token}.json`);
  const answer = await response.json();
  if (answer.revision >= item.revision) adopt(item, answer);
}

function load(item) {
  if (!loads.has(item)) {
    const photo = Object.assign(new Image(), { src: `${item.token}.png`, alt: "The photo to read" });
    const lacksAnswer = widget.fetchesAnswer && item.done && !item.runs;
    const loading = Promise.all([photo.decode(), lacksAnswer && fetchAnswer(item)]).then(() => photo);
    loading.catch(() => loads.delete(item));
    loads.set(item, loading);
  }
  return loads.get(item);
}

async function open(index) {
  if (!cases[index]) return;
  if (desk.ready) widget.settle?.();
  desk.ready = false;
  countTime();
  const item = cases[place = index], mine = ++visit;
  $("place").value = index + 1;
  history.replaceState(null, "", `#${index + 1}`);
  // A photo that is already here comes without a black flash.
  const slow = setTimeout(() => mine === visit && curtain("Loading the photo."), 80);
  const photo = await load(item).catch(() => null);
  clearTimeout(slow);
  if (mine !== visit) return;
  if (!photo) {
    curtain("The photo could not be loaded. Trying again. If this goes on, reload the page.");
    setTimeout(() => mine === visit && open(index), 2000);
    return;
  }
  // A token starts with its photo's half.
  const samePhoto = shownPhoto === (shownPhoto = item.token.slice(0, item.token.length / 2));
  stage.show(photo, widget.open(item, photo, item), { keepView: samePhoto });
  curtain("");
  desk.ready = true;
  openedAt = performance.now();
  countTime();
  const near = cases.slice(Math.max(0, index - 1), index + 3);
  for (const held of loads.keys()) if (!near.includes(held)) loads.delete(held);
  near.reverse().forEach(load);
}

function curtain(text) {
  Object.assign($("curtain"), { textContent: text, hidden: !text });
}

function nextUnread() {
  const later = cases.findIndex((item, index) => index > place && !item.done);
  open(later < 0 ? cases.findIndex((item) => !item.done) : later);
}

async function overruled(token, why) {
  const index = cases.findIndex((item) => item.token === token), item = cases[index];
  refusal = `Your answer to case ${index + 1} was not saved. ${why}`;
  adopt(item, { revision: 0, value: null, runs: null });
  await fetchAnswer(item);
  report();
  if (index !== place) return;
  // What is on show must not be sent again.
  desk.ready = false;
  open(index);
}

function report() {
  const done = cases.filter((item) => item.done).length;
  $("progress").textContent = `${done} of ${cases.length} read`;
  Object.assign($("bar"), { max: cases.length, value: done });
  $("saving").textContent = outbox.trouble ? "Not saved" : outbox.size ? "Saving" : "All saved";
  $("saving").className = outbox.trouble ? "failed" : "";
  const unsent = outbox.size === 1 ? "1 answer is" : `${outbox.size} answers are`;
  const text = outbox.trouble ? `${unsent} not saved yet. ${outbox.trouble} This browser keeps trying.` : refusal;
  Object.assign($("trouble"), { textContent: text, hidden: !text });
  $("finished").hidden = done < cases.length || outbox.size > 0;
  desk.button("u").hidden = done === cases.length;
}

const viewKeys = {
  ArrowLeft: () => open(place - 1),
  ArrowRight: () => open(place + 1),
  u: nextUnread,
  r: () => desk.press("r", stage.toggleRedFree()),
  z: () => stage.fit(),
  "+": () => stage.zoom(1.4),
  "=": () => stage.zoom(1.4),
  "-": () => stage.zoom(1 / 1.4),
};
// A key that is held down must not answer photo after photo.
const REPEATING = new Set(["ArrowLeft", "ArrowRight", "+", "=", "[", "]", "undo", "redo"]);

function keyOf(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // Some keyboards type brackets with AltGr, which Windows reports as Ctrl and Alt.
  if ((event.ctrlKey || event.metaKey) && !event.altKey) return { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key];
  return event.altKey && !"[]".includes(key) ? undefined : key;
}

addEventListener("keydown", (event) => {
  const key = keyOf(event), { target } = event;
  const edits = target === widget.input && (/^[+=-]$/.test(key) || (/^Arrow/.test(key) && !wholeOrEmpty(target)));
  const operates = target.matches("button, a") ? key === "Enter" || key === " " : target.type === "range" && /^Arrow/.test(key);
  if (target === $("place") || edits || operates || !(widget.keys[key] ?? viewKeys[key])) return;
  event.preventDefault();
  if (event.repeat && !REPEATING.has(key)) return;
  if (!widget.keys[key]) viewKeys[key]();
  else if (desk.ready) widget.keys[key]();
});

function wholeOrEmpty(input) {
  return input.selectionEnd - input.selectionStart === input.value.length;
}

addEventListener("click", (event) => {
  const key = event.target.closest("[data-key]")?.dataset.key;
  if (viewKeys[key]) viewKeys[key]();
  else if (desk.ready && !(event.detail > 1 && desk.justOpened())) widget.keys[key]?.();
  // After a click, keys go back to reading and not to the control.
  if (event.detail && event.target.closest("button, [type=range]")) {
    document.activeElement.blur();
    widget.input?.focus({ preventScroll: true });
  }
});
$("place").addEventListener("change", (event) => {
  event.target.blur();
  open(cases[event.target.value - 1] ? event.target.value - 1 : place);
});
document.addEventListener("visibilitychange", countTime);
addEventListener("beforeunload", (event) => {
  if (desk.ready) widget.settle?.();
  if (outbox.size) event.preventDefault();
});

for (const item of cases) {
  const unsent = outbox.get(item.token);
  if (unsent?.revision >= item.revision) {
    adopt(item, unsent);
    item.seconds = unsent.seconds;
  }
}
$("place").max = cases.length;
$("total").textContent = `of ${cases.length}`;
const asked = Number(location.hash.slice(1)) - 1;
open(cases[asked] ? asked : Math.max(0, cases.findIndex((item) => !item.done)));
outbox.send();
