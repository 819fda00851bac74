// Painting a lesion. Each stroke is an answer, and so is "no lesion"; a bare photo is none.

import { Mask } from "./mask.js";

const $ = (id) => document.getElementById(id);

export function brush(desk) {
  const { stage } = desk, size = $("size"), ring = $("ring");
  // Each state is the mask's runs, or null for no answer.
  let mask, history, at, stroke, erasing = false, panning = false, sized = false;

  const area = (runs) => runs.reduce((sum, length, i) => sum + (i % 2) * length, 0);

  function describe() {
    const runs = history[at];
    $("painted").textContent = !runs ? "Not answered yet." : area(runs) ? `${area(runs).toLocaleString("en")} pixels painted.` : "You answered: no lesion.";
    desk.press("n", runs?.length === 1);
    desk.button("undo").disabled = at === 0;
    desk.button("redo").disabled = at === history.length - 1;
  }

  function commit(runs) {
    if (String(runs) === String(history[at])) return;
    history.splice(++at, Infinity, runs);
    desk.answer({ runs });
    describe();
  }

  function commitPaint() {
    const runs = mask.runs();
    // Rubbing out the last of the paint does not say that there is no lesion.
    if (runs.length > 1) commit(runs);
    else if (history[at]?.length > 1) commit(null);
  }

  function travel(step) {
    if (!(at + step in history)) return;
    mask.load(history[at += step]);
    desk.answer({ runs: history[at] });
    describe();
  }

  function hide(hidden) {
    mask.canvas.hidden = hidden;
    desk.press("h", hidden);
  }

  function pick(eraser) {
    ring.classList.toggle("erasing", erasing = eraser);
    desk.press("b", !eraser);
    desk.press("e", eraser);
  }

  function resize(width = size.valueAsNumber) {
    size.value = width;
    $("width").value = size.value;
    ring.style.width = ring.style.height = `${size.value * stage.scale}px`;
  }

  function extend(event) {
    const to = stage.pixel(event);
    mask.stroke(stroke.last ?? to, to, size.value / 2, stroke.value);
    stroke.last = to;
  }

  function finish() {
    if (!stroke) return;
    stroke = null;
    commitPaint();
  }

  stage.element.classList.add("painting");
  stage.moved = resize;
  stage.claims = (event) => {
    // A palm on the glass must not move the photo under the pen.
    if (stroke) return true;
    const penEraser = event.button === 5;
    if (!desk.ready || panning || event.pointerType === "touch" || (event.button && !penEraser)) return false;
    stroke = { id: event.pointerId, value: erasing || penEraser ? 0 : 1 };
    hide(false);
    extend(event);
    return true;
  };
  stage.element.addEventListener("pointermove", (event) => {
    [ring.style.left, ring.style.top] = stage.local(event).map((pixels) => `${pixels}px`);
    ring.hidden = event.pointerType === "touch";
    if (stroke?.id === event.pointerId) [...event.getCoalescedEvents?.() ?? [], event].forEach(extend);
  });
  stage.element.addEventListener("pointerleave", () => { ring.hidden = true; });
  for (const type of ["pointerup", "pointercancel"]) {
    stage.element.addEventListener(type, (event) => stroke?.id === event.pointerId && finish());
  }
  size.addEventListener("input", () => resize());
  addEventListener("keyup", (event) => { if (event.key === " ") panning = false; });
  addEventListener("blur", () => { panning = false; });

  return {
    fetchesAnswer: true,
    settle: finish,
    open(item, photo, answer) {
      mask = new Mask(photo.naturalWidth, photo.naturalHeight);
      if (answer.runs) mask.load(answer.runs);
      [history, at] = [[answer.runs ?? null], 0];
      $("lesion").textContent = item.lesion.replaceAll("_", " ");
      if (!sized) resize(Math.max(3, Math.round(photo.naturalWidth / 60)));
      sized = true;
      hide(false);
      describe();
      return [mask.canvas];
    },
    keys: {
      b: () => pick(false),
      e: () => pick(true),
      h: () => hide(!mask.canvas.hidden),
      f() {
        mask.fillOutlines();
        commitPaint();
      },
      n() {
        const painted = history[at]?.length > 1;
        mask.load(null);
        commit(mask.runs());
        // Staying leaves a slip of the finger one undo away.
        if (!painted) desk.advance("no lesion");
      },
      undo: () => travel(-1),
      redo: () => travel(1),
      "[": () => resize(Math.floor(size.value / 1.25)),
      "]": () => resize(Math.ceil(size.value * 1.25)),
      " ": () => { panning = true; },
      Enter() {
        if (history[at]) desk.advance(area(history[at]) ? "painted" : "no lesion");
        else $("painted").textContent = "Paint the lesion, or answer that there is none.";
      },
    },
  };
}
