// Asking the server, and showing how that goes.

import { $, fill, h, number } from "./dom.js";

const QUIET_MILLISECONDS = 500;

/** What the server refused, or `isLost` if it did not answer. */
export class Failure extends Error {
  constructor({ message, at = null, isLost = false }) {
    super(message);
    Object.assign(this, { at, isLost });
  }
}

function lost() {
  $("lost").hidden = false;
  return new Failure({ message: "The workbench does not answer.", isLost: true });
}

export async function fetched(path, options = {}) {
  const response = await fetch(path, options).catch(error => {
    throw options.signal?.aborted ? error : lost();
  });
  // Another start of the workbench has this port, and another token.
  if (response.status === 403) throw lost();
  $("lost").hidden = true;
  if (response.ok) return response;
  const isOurs = response.status === 400;
  throw new Failure(isOurs ? JSON.parse((await response.text()).split("\n")[0]).error : { message: response.statusText });
}

async function* events(response, signal) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await reader.read().catch(error => {
      throw signal?.aborted ? error : lost();
    });
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    yield* lines.map(line => JSON.parse(line));
  }
}

/** Gives the last result. `on` may have a function for each kind of event. */
export async function ask(name, asked = {}, on = {}, signal = undefined) {
  const response = await fetched(`ask/${name}`, { method: "POST", body: JSON.stringify(asked), signal });
  const last = {};
  for await (const event of events(response, signal)) {
    signal?.throwIfAborted();
    Object.assign(last, event);
    for (const [kind, content] of Object.entries(event)) on[kind]?.(content);
  }
  if (!last.end) throw lost();
  if (last.error) throw new Failure(last.error);
  return last.result;
}

export function errorBox(message) {
  const [first, ...excerpt] = message.split("\n");
  return h(".error", { role: "alert" }, first, excerpt.length > 0 && h("pre", {}, excerpt.join("\n")));
}

export const warningBoxes = warnings => warnings.map(text => h(".warning", {}, text));

/** `update` changes it in place, so that its button can be pressed meanwhile. */
export function busyBox(title, cancel) {
  const text = h("span", {}, `${title}…`);
  const bar = h("progress");
  const box = h(".busy", {}, text, bar, h("button", { type: "button", onclick: cancel }, "Cancel"));
  box.update = ({ description, done, total, unit }) => {
    const amount = !unit ? "…" : total > 1 ? `: ${number(done)} of ${number(total)} ${unit}` : done ? `: ${number(done)} ${unit}` : "…";
    text.textContent = description + amount;
    if (total && done) bar.value = done / total;
    else bar.removeAttribute("value");
  };
  return box;
}

/** One task at a time, with a place for its progress, its warnings and its error. */
export class Job {
  #controller = new AbortController();
  #asked = null;
  static #unfinished = new Set();

  constructor(name, title, status, content = null) {
    Object.assign(this, { name, title, status, content });
  }

  /** After the server was lost. */
  static retry() {
    [...Job.#unfinished].forEach(job => job.again());
  }

  clear() {
    this.#controller.abort();
    this.#asked = null;
    Job.#unfinished.delete(this);
    fill(this.status);
    this.content?.removeAttribute("aria-busy");
  }

  /** Unless this is what it was last asked. */
  update(asked, on) {
    if (JSON.stringify(asked) !== this.#asked) this.run(asked, on);
  }

  /** `on` is as for `ask`, and may have `start` and `failure` too. */
  async run(asked, on = {}) {
    this.clear();
    this.#asked = JSON.stringify(asked);
    this.again = () => this.run(asked, on);
    const controller = (this.#controller = new AbortController());
    const busy = busyBox(this.title, () => controller.abort("by the user"));
    const timer = setTimeout(() => controller.signal.aborted || fill(this.status, busy), QUIET_MILLISECONDS);
    let warnings = [];
    this.content?.setAttribute("aria-busy", "true");
    on.start?.();
    try {
      await ask(this.name, asked, { result: on.result, progress: busy.update, end: end => (warnings = end.warnings) }, controller.signal);
      controller.signal.throwIfAborted();
      this.content?.removeAttribute("aria-busy");
      fill(this.status, warningBoxes(warnings));
    } catch (error) {
      if (controller.signal.aborted && controller.signal.reason !== "by the user") return;
      this.#failed(error, controller.signal.aborted, warnings);
      on.failure?.(error);
    } finally {
      clearTimeout(timer);
    }
  }

  #failed(error, isCancelled, warnings) {
    this.content?.removeAttribute("aria-busy");
    if (isCancelled) {
      const again = h("button", { type: "button", onclick: this.again }, "Try again");
      fill(this.status, h(".warning", {}, "Cancelled. ", again));
    } else if (error.isLost) {
      fill(this.status);
      Job.#unfinished.add(this);
    } else {
      fill(this.status, errorBox(error.message), warningBoxes(warnings));
      if (!(error instanceof Failure)) reportError(error);
    }
  }
}
