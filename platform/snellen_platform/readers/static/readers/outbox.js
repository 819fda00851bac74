// Answers wait here, and in the browser's storage, until the server has them.

const PREFIX = "snellen-read/";
const LONGEST_WAIT = 15000;

export class Outbox {
  #waiting = new Map();
  #sending = false;
  #failures = 0;
  #timer;
  trouble = "";

  // `changed` is called after each step, and `overruled` when the server keeps something else.
  constructor(tokens, { changed, overruled }) {
    Object.assign(this, { changed, overruled });
    for (const token of tokens) {
      const kept = remember((storage) => storage.getItem(PREFIX + token));
      if (kept) this.#waiting.set(token, JSON.parse(kept));
    }
    addEventListener("online", () => this.send());
  }

  get size() { return this.#waiting.size; }

  get(token) { return this.#waiting.get(token); }

  put(token, answer) {
    this.#waiting.set(token, answer);
    remember((storage) => storage.setItem(PREFIX + token, JSON.stringify(answer)));
    this.send();
  }

  async send() {
    this.changed();
    if (this.#sending) return;
    this.#sending = true;
    clearTimeout(this.#timer);
    while (this.#waiting.size && await this.#deliver(...this.#waiting.entries().next().value)) {
      this.#failures = 0;
      this.trouble = "";
      this.changed();
    }
    this.#sending = false;
    if (this.#waiting.size) {
      this.#timer = setTimeout(() => this.send(), Math.min(500 * 2 ** this.#failures++, LONGEST_WAIT));
      this.changed();
    }
  }

  async #deliver(token, answer) {
    let response, reply;
    try {
      response = await fetch(`${token}.json`, {
        method: "POST",
        headers: { "X-CSRFToken": document.cookie.match(/\bcsrftoken=(\w+)/)?.[1] ?? "" },
        body: JSON.stringify(answer),
        signal: AbortSignal.timeout(20000),
      });
      reply = await response.json();
    } catch {
      const refused = response?.status === 403 || response?.status === 404;
      this.trouble = refused ? "You may have been signed out: reload the page." : "The server cannot be reached.";
      return false;
    }
    // Only an answer that can never be taken is given up.
    if (!("saved" in reply) && response.status !== 400) {
      this.trouble = reply.error;
      return false;
    }
    if (this.#waiting.get(token) !== answer) return true;
    this.#waiting.delete(token);
    remember((storage) => {
      // Another tab may have left a newer answer.
      if (JSON.parse(storage.getItem(PREFIX + token))?.revision <= answer.revision) storage.removeItem(PREFIX + token);
    });
    if (!reply.saved) this.overruled(token, reply.error ?? "A newer answer, from another window, was kept.");
    return true;
  }
}

// Storage may be full or forbidden. The page then still warns before it is left with answers unsent.
function remember(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}
