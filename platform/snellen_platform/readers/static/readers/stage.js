// The photo: zoom, pan, pinch and the red-free view.

const MOST_ZOOM = 40;
const WAYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Stage {
  element = document.getElementById("stage");
  #picture = document.getElementById("picture");
  #brightness = document.getElementById("brightness");
  #dragging = new Map();
  #redFree = false;
  #photo;
  #x = 0;
  #y = 0;
  scale = 1;
  // The pixel that a zoom by keys holds still, if not the middle of the view.
  aim = null;
  // A widget may take a pointer or the arrow keys for itself, and follow the zoom.
  claims = () => false;
  steered = ([right, down]) => this.#pan(-40 * right, -40 * down);
  moved = () => {};

  constructor() {
    const on = (type, listener) => this.element.addEventListener(type, listener, { passive: false });
    on("contextmenu", (event) => event.preventDefault());
    on("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), this.local(event));
    });
    on("pointerdown", (event) => {
      event.preventDefault();
      // The photo has the focus only for those who tab to it: the arrows otherwise change the case.
      this.element.blur();
      this.element.setPointerCapture(event.pointerId);
      if (!this.claims(event)) this.follow(event);
    });
    on("keydown", (event) => {
      if (!WAYS[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      event.stopPropagation();
      if (this.#photo) this.steered(WAYS[event.key].map((step) => step * (event.shiftKey ? 5 : 1)));
    });
    on("pointermove", (event) => this.#drag(event));
    on("lostpointercapture", (event) => this.#dragging.delete(event.pointerId));
    this.#brightness.addEventListener("input", () => this.#filter());
    new ResizeObserver(() => this.fit()).observe(this.element);
  }

  show(photo, layers, { keepView }) {
    this.#photo = photo;
    this.#picture.replaceChildren(photo, ...layers);
    this.#filter();
    if (!keepView) this.fit();
    else if (this.aim) this.reveal(this.aim);
  }

  fit() {
    if (!this.#photo) return;
    this.scale = this.#fitting();
    this.#place();
  }

  zoom(factor, [x, y] = this.aim ? this.onScreen(this.aim) : this.middle()) {
    if (!this.#photo) return;
    const least = this.#fitting();
    const scale = Math.min(Math.max(this.scale * factor, least), Math.max(MOST_ZOOM, least));
    this.#x = x - (x - this.#x) * scale / this.scale;
    this.#y = y - (y - this.#y) * scale / this.scale;
    this.scale = scale;
    this.#place();
  }

  toggleRedFree() {
    this.#redFree = !this.#redFree;
    this.#filter();
    return this.#redFree;
  }

  local(event) {
    const box = this.element.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  middle() {
    return [this.element.clientWidth / 2, this.element.clientHeight / 2];
  }

  // In the photo's own pixels.
  pixel([x, y]) {
    return [(x - this.#x) / this.scale, (y - this.#y) / this.scale];
  }

  onScreen([x, y]) {
    return [this.#x + x * this.scale, this.#y + y * this.scale];
  }

  // Lets this pointer move the photo.
  follow(event) {
    this.#dragging.set(event.pointerId, this.local(event));
  }

  // Moves the photo just enough to keep a pixel away from the edges of the view.
  reveal(pixel) {
    const [x, y] = this.onScreen(pixel);
    const short = (at, room) => Math.min(Math.max(at, 0.15 * room), 0.85 * room) - at;
    this.#pan(short(x, this.element.clientWidth), short(y, this.element.clientHeight));
  }

  #pan(right, down) {
    this.#x += right;
    this.#y += down;
    this.#place();
  }

  #fitting() {
    const { clientWidth, clientHeight } = this.element;
    return Math.min(clientWidth / this.#photo.naturalWidth, clientHeight / this.#photo.naturalHeight);
  }

  #drag(event) {
    const from = this.#dragging.get(event.pointerId);
    if (!from || !this.#photo) return;
    const to = this.local(event);
    const other = [...this.#dragging].find(([id]) => id !== event.pointerId)?.[1];
    this.#dragging.set(event.pointerId, to);
    this.#x += (to[0] - from[0]) / this.#dragging.size;
    this.#y += (to[1] - from[1]) / this.#dragging.size;
    if (!other) return this.#place();
    const span = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
    this.zoom(span(to) / span(from), [(to[0] + other[0]) / 2, (to[1] + other[1]) / 2]);
  }

  #place() {
    const hold = (start, size, room) => size <= room + 1 ? (room - size) / 2 : Math.min(0, Math.max(start, room - size));
    this.#x = hold(this.#x, this.#photo.naturalWidth * this.scale, this.element.clientWidth);
    this.#y = hold(this.#y, this.#photo.naturalHeight * this.scale, this.element.clientHeight);
    this.#picture.style.transform = `translate(${this.#x}px, ${this.#y}px) scale(${this.scale})`;
    this.moved();
  }

  #filter() {
    if (!this.#photo) return;
    this.#photo.style.filter = `${this.#redFree ? "url(#red-free)" : ""} brightness(${this.#brightness.value})`;
  }
}
