// Sends a form's files by the tus protocol, and then the form without them.

const CHUNK_BYTES = 32 * 2 ** 20;
const SILENCE_MS = 60_000;
const LONGEST_WAIT_MS = 15_000;

// Trying again would not help.
class Refused extends Error {}

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const base64 = (text) => btoa(String.fromCharCode(...new TextEncoder().encode(text)));

function size(bytes) {
  const power = Math.min(3, Math.max(1, Math.floor(Math.log2(bytes || 1) / 10)));
  return `${(bytes / 1024 ** power).toFixed(1)} ${["KB", "MB", "GB"][power - 1]}`;
}

class Transfer {
  constructor(box) {
    this.box = box;
    this.picker = box.querySelector("[type=file]");
    this.claim = box.querySelector("[type=hidden]");
    this.bar = box.querySelector("progress");
    this.status = box.querySelector("[role=status]");
    this.alert = box.querySelector("[role=alert]");
    this.pause = box.querySelector("button");
    this.file = this.picker.files[0];
    // After a reload, choosing the same file finds its upload again.
    const { name, size, lastModified } = this.file;
    this.key = JSON.stringify(["upload", box.dataset.upload, name, size, lastModified]);
  }

  request(method, url, headers = {}, body = null, onProgress = () => {}) {
    return new Promise((resolve, reject) => {
      const request = (this.current = new XMLHttpRequest());
      let watchdog;
      const alive = () => {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => request.abort(), SILENCE_MS);
      };
      request.open(method, url);
      request.setRequestHeader("Tus-Resumable", "1.0.0");
      request.setRequestHeader("X-CSRFToken", this.picker.form.elements.csrfmiddlewaretoken.value);
      for (const pair of Object.entries(headers)) request.setRequestHeader(...pair);
      request.responseType = "json";
      request.upload.onprogress = (event) => { alive(); onProgress(event.loaded); };
      request.onloadend = () => {
        clearTimeout(watchdog);
        const passing = [0, 408, 409, 502, 503, 504].includes(request.status);
        if (passing) reject(new Error("cut")); else resolve(request);
      };
      alive();
      request.send(body);
    });
  }

  static accepted(reply) {
    if (reply.status < 300 && reply.getResponseHeader("Upload-Claim")) return reply;
    throw new Refused(reply.response?.message
      ?? `The server refused the upload (${reply.status}). Reload the page and try again.`);
  }

  async open() {
    const known = localStorage.getItem(this.key);
    if (known) {
      const reply = await this.request("HEAD", known);
      if (reply.status !== 404) return [known, Transfer.accepted(reply)];
    }
    const reply = Transfer.accepted(await this.request("POST", this.box.dataset.upload, {
      "Upload-Length": this.file.size,
      "Upload-Metadata": `filename ${base64(this.file.name)}`,
    }));
    localStorage.setItem(this.key, reply.getResponseHeader("Location"));
    return [reply.getResponseHeader("Location"), reply];
  }

  async attempt() {
    // A file that changed since it was chosen would look like a lost connection, for ever.
    await this.file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Refused(`${this.file.name} has changed or gone. Choose it again.`);
    });
    let [url, reply] = await this.open();
    for (let at; (at = Number(reply.getResponseHeader("Upload-Offset"))) < this.file.size;) {
      this.show(at);
      const headers = { "Upload-Offset": at, "Content-Type": "application/offset+octet-stream" };
      const chunk = this.file.slice(at, at + CHUNK_BYTES);
      const progress = (sent) => this.show(at + sent);
      reply = Transfer.accepted(await this.request("PATCH", url, headers, chunk, progress));
      this.failures = 0;
    }
    this.claim.value = reply.getResponseHeader("Upload-Claim");
    this.show(this.file.size);
    this.status.textContent = "Uploaded. The server is checking it.";
  }

  show(sent) {
    this.bar.hidden = false;
    this.bar.value = this.file.size ? sent / this.file.size : 1;
    this.status.textContent = `${size(sent)} of ${size(this.file.size)}`;
  }

  // Whether the whole file arrived.
  async send() {
    this.alert.hidden = true;
    this.pause.hidden = false;
    this.pause.onclick = () => {
      this.paused = true;
      this.current?.abort();
    };
    try {
      for (this.failures = 0; !this.paused; this.failures++) {
        try {
          await this.attempt();
          return true;
        } catch (error) {
          if (error.message !== "cut") throw error;
          if (this.paused) break;
          this.status.textContent = "The connection is lost. The upload goes on when it is back.";
          await sleep(Math.min(LONGEST_WAIT_MS, 500 * 2 ** this.failures));
        }
      }
      this.status.textContent = "Paused. Send the same file within a day, and it goes on from here.";
    } catch (error) {
      this.alert.textContent = error.message;
      this.alert.hidden = false;
    } finally {
      this.pause.hidden = true;
    }
    return false;
  }
}

async function sendAll(form, transfers, submitter) {
  const controls = form.querySelectorAll("button:not([type=button]), [type=file]");
  const lock = (locked) => {
    for (const control of controls) control.disabled = locked;
    // A disabled button loses the focus.
    if (!locked) submitter?.focus();
  };
  lock(true);
  for (const transfer of transfers) {
    if (!(await transfer.send())) return lock(false);
  }
  lock(false);
  for (const { picker } of transfers) {
    picker.value = "";
    picker.required = false;
  }
  // It was asked before the upload.
  delete form.dataset.confirm;
  form.requestSubmit(submitter);
}

// On the window, so that a form's question comes first.
window.addEventListener("submit", (event) => {
  const boxes = [...event.target.querySelectorAll("[data-upload]")];
  const chosen = boxes.filter((box) => box.querySelector("[type=file]").files.length);
  if (event.defaultPrevented || !chosen.length) return;
  event.preventDefault();
  sendAll(event.target, chosen.map((box) => new Transfer(box)), event.submitter);
});
