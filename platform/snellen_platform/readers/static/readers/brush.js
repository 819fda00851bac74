// Painting a lesion. Each stroke is an answer, and so is "no lesion"; a bare photo is none.

import { Mask } from "./mask.js";

const $ = (id) => document.getElementById(id);

export function brush(desk) {
  const { stage } = desk, size = $("size"), ring = $("ring");
  // Each state is the mask's runs, or null for no answer.
  let mask, history, at, stroke, erasing = false, panning = false, sized = false, fingerPaints = false;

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
    if (stage.aim) showRing(stage.onScreen(stage.aim));
  }

  function showRing(place) {
    [ring.style.left, ring.style.top] = place.map((pixels) => `${pixels}px`);
    ring.hidden = false;
  }

  function begin(to, { rubs = false, pointer = null }) {
    stroke = { pointer, value: erasing || rubs ? 0 : 1 };
    ring.classList.add("down");
    hide(false);
    extend(to);
  }

  function extend(to) {
    mask.stroke(stroke.last ?? to, to, size.value / 2, stroke.value);
    stroke.last = to;
  }

  function finish() {
    if (!stroke) return;
    lift();
    commitPaint();
  }

  function lift() {
    stroke = null;
    ring.classList.remove("down");
  }

  // While the photo has the focus, the arrow keys carry the brush from pixel to pixel.
  function aim([x, y]) {
    const within = (at, length) => Math.min(Math.max(Math.floor(at), 0), length - 1) + 0.5;
    stage.aim = [within(x, mask.width), within(y, mask.height)];
    stage.reveal(stage.aim);
    if (stroke) extend(stage.aim);
  }

  const under = (event) => stage.pixel(stage.local(event));
  const strokes = (event) => stroke?.pointer?.pointerId === event.pointerId;
  // A key that acts on the painting first ends the stroke in hand.
  const afterStroke = (act) => () => { finish(); act(); };

  stage.element.classList.add("painting");
  stage.moved = resize;
  stage.claims = (event) => {
    const finger = event.pointerType === "touch";
    if (finger && stroke?.pointer?.pointerType === "touch") {
      // A second finger makes it a pinch, and the first was not meant to paint.
      stage.follow(stroke.pointer);
      lift();
      mask.load(history[at]);
      return false;
    }
    // A palm on the glass must not move the photo under the pen.
    if (stroke) return true;
    const penEraser = event.button === 5;
    if (!desk.ready || panning || (event.button && !penEraser)) return false;
    if (finger && !(fingerPaints && event.isPrimary)) return false;
    begin(under(event), { rubs: penEraser, pointer: event });
    return true;
  };
  stage.steered = (way) => {
    const step = Math.max(1, Math.round(6 / stage.scale));
    if (desk.ready && stage.aim) aim(stage.aim.map((from, axis) => from + way[axis] * step));
  };
  stage.element.addEventListener("focus", () => desk.ready && aim(stage.pixel(stage.middle())));
  stage.element.addEventListener("blur", () => {
    finish();
    stage.aim = null;
    ring.hidden = true;
  });
  stage.element.addEventListener("pointermove", (event) => {
    if (stage.aim) return;
    if (event.pointerType !== "touch") showRing(stage.local(event));
    if (!strokes(event)) return;
    stroke.pointer = event;
    [...event.getCoalescedEvents?.() ?? [], event].map(under).forEach(extend);
  });
  stage.element.addEventListener("pointerleave", () => { ring.hidden = !stage.aim; });
  for (const type of ["pointerup", "pointercancel"]) {
    stage.element.addEventListener(type, (event) => strokes(event) && finish());
  }
  size.addEventListener("input", () => resize());
  addEventListener("keyup", (event) => { if (event.key === " ") panning = false; });
  addEventListener("blur", () => { panning = false; });

  return {
    fetchesAnswer: true,
    settle: finish,
    open(item, photo, answer) {
      lift();
      mask = new Mask(photo.naturalWidth, photo.naturalHeight);
      if (answer.runs) mask.load(answer.runs);
      [history, at] = [[answer.runs ?? null], 0];
      $("lesion").textContent = item.lesion.replaceAll("_", " ");
      if (!sized) resize(Math.max(3, Math.round(photo.naturalWidth / 60)));
      sized = true;
      hide(false);
      describe();
      if (document.activeElement === stage.element) stage.aim = [mask.width, mask.height].map((length) => Math.floor(length / 2) + 0.5);
      return [mask.canvas];
    },
    keys: {
      b: afterStroke(() => pick(false)),
      e: afterStroke(() => pick(true)),
      finger: () => desk.press("finger", fingerPaints = !fingerPaints),
      h: () => hide(!mask.canvas.hidden),
      f: afterStroke(() => {
        mask.fillOutlines();
        commitPaint();
      }),
      n: afterStroke(() => {
        const painted = history[at]?.length > 1;
        mask.load(null);
        commit(mask.runs());
        // Staying leaves a slip of the finger one undo away.
        if (!painted) desk.advance("no lesion");
      }),
      undo: afterStroke(() => travel(-1)),
      redo: afterStroke(() => travel(1)),
      "[": () => resize(Math.floor(size.value / 1.25)),
      "]": () => resize(Math.ceil(size.value * 1.25)),
      " "() {
        if (!stage.aim) panning = true;
        else if (stroke) finish();
        else begin(stage.aim, {});
      },
      Enter: afterStroke(() => {
        if (history[at]) desk.advance(area(history[at]) ? "painted" : "no lesion");
        else $("painted").textContent = "Paint the lesion, or answer that there is none.";
      }),
    },
  };
}
