// A text field that highlights, completes, and marks a fault.

import { fill, h, number } from "./dom.js";

const MOST_COMPLETIONS = 40;

export class Editor {
  #fault = null;
  #offer = null;
  #active = 0;

  /** `tokens` is a regex whose groups are named after styles. `complete(before)` gives the
   * `prefix` that is being typed, and `choices` of a `text` and perhaps a `count`. */
  constructor(field, tokens, complete = () => null) {
    Object.assign(this, { field, tokens, complete });
    this.backdrop = h("pre", { "aria-hidden": "true" });
    this.list = h("ul.completions", { id: `${field.id}-completions`, role: "listbox", tabindex: -1, hidden: true, "aria-label": "Completions" });
    field.before(this.backdrop);
    field.after(this.list);
    Object.assign(field, { spellcheck: false, autocapitalize: "off", autocomplete: "off", dir: "ltr" });
    field.addEventListener("input", event => {
      this.mark(null);
      if (event.inputType === "insertText") this.#suggest(false);
      else this.#close();
    });
    field.addEventListener("keydown", event => this.#pressed(event));
    for (const kind of ["blur", "pointerdown"]) field.addEventListener(kind, () => this.#close());
    this.#paint();
  }

  get text() {
    return this.field.value;
  }

  set text(text) {
    if (text === this.text) return;
    const hasFocus = document.activeElement === this.field;
    this.field.value = text;
    // Putting it back forgets the steps of Undo, which no longer fit the text.
    this.backdrop.after(this.field);
    if (hasFocus) this.field.focus({ preventScroll: true });
    this.mark(null);
  }

  /** `at` has a line and a column, which counts characters as Python does. */
  mark(at) {
    this.#fault = null;
    if (at) {
      const lines = this.text.split("\n");
      const before = [...lines.slice(0, at.line - 1), [...(lines[at.line - 1] ?? "")].slice(0, at.column - 1).join("")];
      const start = Math.min(before.join("\n").length, this.text.length);
      this.#fault = [start, start + (this.text.slice(start).match(/^([\p{L}\p{N}_]+|.)/u)?.[0].length ?? 1)];
    }
    this.field.setAttribute("aria-invalid", String(Boolean(at)));
    this.#paint();
  }

  #paint() {
    // The space can carry a mark at the very end, and keeps a last empty line open.
    const text = `${this.text} `;
    const styles = new Array(text.length).fill("");
    for (const found of text.matchAll(this.tokens)) {
      const style = Object.keys(found.groups).find(name => found.groups[name]);
      styles.fill(`.${style}`, found.index, found.index + found[0].length);
    }
    if (this.#fault) {
      const [start, end] = this.#fault;
      styles.fill(".fault", text[start] === "\n" ? Math.max(start - 1, 0) : start, end);
    }
    const starts = [...styles.keys()].filter(n => styles[n] !== styles[n - 1]);
    fill(this.backdrop, starts.map((start, n) => h(`span${styles[start]}`, {}, text.slice(start, starts[n + 1]))));
  }

  #suggest(isAskedFor) {
    const offer = this.complete(this.text.slice(0, this.field.selectionStart), isAskedFor);
    const typed = offer?.prefix.toLowerCase();
    const choices = offer?.choices.filter(choice => choice.text.toLowerCase().replace(/^"/, "").startsWith(typed)) ?? [];
    if (!choices.length || (choices.length === 1 && choices[0].text === offer.prefix)) return this.#close();
    this.#offer = { prefix: offer.prefix, choices: choices.slice(0, MOST_COMPLETIONS) };
    fill(this.list, this.#offer.choices.map((choice, n) => this.#option(choice, n)));
    this.list.hidden = false;
    this.#place();
    this.#activate(Math.max(0, this.#offer.choices.findIndex(choice => choice.text === offer.prefix)));
  }

  #option({ text, count }, n) {
    const onpointerdown = event => event.preventDefault();
    const attributes = { id: `${this.list.id}-${n}`, role: "option", onpointerdown, onclick: () => this.#accept(n) };
    return h("li", attributes, h("bdi", {}, text), count && h("span.quiet", {}, number(count)));
  }

  /** Under the caret, which is found in the highlighted copy. */
  #place() {
    let offset = this.field.selectionStart;
    const range = new Range();
    for (const { firstChild: node } of this.backdrop.children) {
      if (offset < node.length) {
        range.setStart(node, offset);
        range.setEnd(node, offset + 1);
        break;
      }
      offset -= node.length;
    }
    const caret = range.getBoundingClientRect();
    const frame = this.backdrop.getBoundingClientRect();
    this.list.style.top = `${caret.bottom - frame.top + 4}px`;
    this.list.style.left = `${Math.max(0, Math.min(caret.left - frame.left, frame.width - this.list.offsetWidth))}px`;
  }

  #activate(n) {
    const options = [...this.list.children];
    this.#active = (n + options.length) % options.length;
    options.forEach((option, own) => option.setAttribute("aria-selected", String(own === this.#active)));
    options[this.#active].scrollIntoView({ block: "nearest" });
    this.field.setAttribute("aria-activedescendant", options[this.#active].id);
  }

  #accept(n) {
    const { prefix, choices } = this.#offer;
    this.field.selectionStart -= prefix.length;
    // Unlike setting the value, this can be undone.
    document.execCommand("insertText", false, choices[n].text);
    this.#close();
  }

  #close() {
    this.#offer = null;
    this.list.hidden = true;
    this.field.removeAttribute("aria-activedescendant");
  }

  #pressed(event) {
    if (event.isComposing) return;
    const isCommand = event.ctrlKey || event.metaKey;
    const offered = {
      ArrowDown: () => this.#activate(this.#active + 1),
      ArrowUp: () => this.#activate(this.#active - 1),
      Enter: () => this.#accept(this.#active),
      Tab: () => this.#accept(this.#active),
      Escape: () => this.#close(),
    };
    const act = isCommand ? event.code === "Space" && (() => this.#suggest(true)) : this.#offer && offered[event.key];
    if (act) {
      event.preventDefault();
      act();
    } else if (/^(Arrow|Home|End|Enter)/.test(event.key)) this.#close();
  }
}
