// A mask with one byte for each of the photo's pixels. The canvas only displays it: a browser
// smooths what is drawn on one, and may add noise to what is read back.

// Opaque cyan, which no fundus holds.
const PAINT = new Uint32Array(new Uint8Array([0, 229, 255, 255]).buffer)[0];

export class Mask {
  canvas = document.createElement("canvas");

  constructor(width, height) {
    Object.assign(this, { width, height, pixels: new Uint8Array(width * height) });
    Object.assign(this.canvas, { width, height });
  }

  // How many pixels are clear, then painted, then clear, and so on.
  runs() {
    const runs = [];
    for (let start = 0, next = 1; start < this.pixels.length; next ^= 1) {
      const found = this.pixels.indexOf(next, start);
      const end = found < 0 ? this.pixels.length : found;
      runs.push(end - start);
      start = end;
    }
    return runs;
  }

  load(runs) {
    this.pixels.fill(0);
    let start = 0;
    runs?.forEach((length, i) => {
      if (i % 2) this.pixels.fill(1, start, start + length);
      start += length;
    });
    this.#display(0, 0, this.width, this.height);
  }

  // Sets each pixel whose centre is within `radius` of the line between two pixels' centres.
  stroke(from, to, radius, value) {
    const [[ax, ay], [bx, by]] = [from.map(Math.floor), to.map(Math.floor)];
    const [dx, dy, reach] = [bx - ax, by - ay, Math.ceil(radius)];
    const left = Math.max(0, Math.min(ax, bx) - reach), right = Math.min(this.width, Math.max(ax, bx) + reach + 1);
    const top = Math.max(0, Math.min(ay, by) - reach), bottom = Math.min(this.height, Math.max(ay, by) + reach + 1);
    for (let y = top; y < bottom; y++) {
      for (let x = left; x < right; x++) {
        const along = Math.min(1, Math.max(0, ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy || 1)));
        if ((x - ax - along * dx) ** 2 + (y - ay - along * dy) ** 2 <= radius ** 2) this.pixels[y * this.width + x] = value;
      }
    }
    this.#display(left, top, right, bottom);
  }

  // Paints whatever cannot be reached from the photo's edge.
  fillOutlines() {
    const { width, height, pixels } = this;
    const OUTSIDE = 2, seeds = [];
    for (let x = 0; x < width; x++) seeds.push(x, (height - 1) * width + x);
    for (let y = 0; y < height; y++) seeds.push(y * width, y * width + width - 1);
    while (seeds.length) {
      let start = seeds.pop(), end = start + 1;
      if (pixels[start] !== 0) continue;
      while (start % width && !pixels[start - 1]) start--;
      while (end % width && !pixels[end]) end++;
      pixels.fill(OUTSIDE, start, end);
      for (const row of [-width, width]) {
        for (let at = start + row; at < end + row; at++) {
          if (pixels[at] === 0 && (at === start + row || pixels[at - 1])) seeds.push(at);
        }
      }
    }
    for (let at = 0; at < pixels.length; at++) pixels[at] = pixels[at] === OUTSIDE ? 0 : 1;
    this.#display(0, 0, width, height);
  }

  #display(left, top, right, bottom) {
    if (right <= left || bottom <= top) return;
    const patch = new ImageData(right - left, bottom - top);
    const colours = new Uint32Array(patch.data.buffer);
    for (let y = top, at = 0; y < bottom; y++) {
      for (let x = left; x < right; x++, at++) if (this.pixels[y * this.width + x]) colours[at] = PAINT;
    }
    this.canvas.getContext("2d").putImageData(patch, left, top);
  }
}
