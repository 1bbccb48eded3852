// Writing a request by clicking words in a tree.

import { $, fill, h, isolated } from "./dom.js";
import { featureName, label, test } from "./grew.js";
import { afresh, go } from "./state.js";

const SVG = "http://www.w3.org/2000/svg";
const INITIALS = { PRON: "P", PROPN: "N", ADP: "P", ADV: "Adv", AUX: "Aux", NUM: "Num" };

function featuresOf(word) {
  const listed = word.feats.split("|").map(entry => entry.split(/=(.*)/s).slice(0, 2));
  const all = [["upos", word.upos], ["lemma", word.lemma], ["form", word.form], ...listed];
  return all.filter(([, value]) => value && value !== "_").map(([name, value]) => test(featureName(name), value));
}

function names(words, numbers) {
  const initial = number => INITIALS[words[number - 1].upos] ?? words[number - 1].upos.match(/^[A-Z]/)?.[0] ?? "X";
  return new Map(numbers.map(number => {
    const alike = numbers.filter(other => initial(other) === initial(number));
    return [number, initial(number) + (alike.length > 1 ? alike.indexOf(number) + 1 : "")];
  }));
}

/** `tests` are by word number. A word is tied to the nearest chosen word above it. */
function requestFor(words, tests, keepsOrder) {
  const numbers = [...tests.keys()].sort((a, b) => a - b);
  const name = names(words, numbers);
  const clauses = numbers.map(number => `${name.get(number)} [${[...tests.get(number)].join(", ")}]`);
  for (const number of numbers) {
    const { head, deprel } = words[number - 1];
    let above = head;
    while (above && !tests.has(above)) above = words[above - 1].head;
    if (above) clauses.push(`${name.get(above)} ${above === head ? `-[${label(deprel)}]->` : "->>"} ${name.get(number)}`);
  }
  if (keepsOrder) clauses.push(...numbers.slice(1).map((number, n) => `${name.get(numbers[n])} << ${name.get(number)}`));
  return `pattern {\n${clauses.map(clause => `  ${clause};\n`).join("")}}`;
}

/** Makes a drawn tree's words buttons, and gives the panel in which the request grows. */
export function builder(tree, words, isLeftward) {
  const tests = new Map();
  const panel = h(".builder", { hidden: true });
  const written = h("pre.code", { dir: "ltr" });
  const order = h("input", { type: "checkbox", onchange: write });
  const run = h("button.primary", { onclick: search }, "Search for this");

  function search() {
    go(afresh(written.textContent));
    $("total").focus();
  }

  function write() {
    written.textContent = requestFor(words, tests, order.checked);
  }

  function chip(own, text) {
    const onchange = event => {
      if (event.target.checked) own.add(text);
      else own.delete(text);
      write();
    };
    return h("label.chip", {}, h("input", { type: "checkbox", checked: own.has(text), onchange }), text);
  }

  function toggle(number, group) {
    const word = words[number - 1];
    if (!tests.delete(number)) tests.set(number, new Set(featuresOf(word).slice(0, 1)));
    group.setAttribute("aria-pressed", String(tests.has(number)));
    const rows = [...tests].sort(([a], [b]) => a - b).map(([own, chosen]) =>
      h(".chips", {}, h("b", {}, isolated(words[own - 1].form)), featuresOf(words[own - 1]).map(text => chip(chosen, text))));
    const ordered = tests.size > 1 ? h("label.plain", {}, order, "In this order") : h("span.quiet", {}, "Click more words to add them.");
    fill(panel, rows, written, h(".row.spread.wrap", {}, ordered, run));
    panel.hidden = !tests.size;
    write();
  }

  const groups = [...tree.querySelectorAll("g")];
  tree.firstElementChild.setAttribute("role", "group");
  groups.forEach((group, n) => {
    const attributes = { role: "button", tabindex: n ? -1 : 0, "aria-pressed": false, "aria-label": words[n].form };
    Object.entries(attributes).forEach(([name, value]) => group.setAttribute(name, value));
    group.addEventListener("click", () => toggle(n + 1, group));
    group.addEventListener("keydown", event => {
      const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
      if (step) groups[n + (isLeftward ? -step : step)]?.focus();
      else if (["Enter", " "].includes(event.key)) toggle(n + 1, group);
      else return;
      event.preventDefault();
    });
  });
  return panel;
}

/** Once a tree is on the page: gives each word a box to click, and brings the match into view. */
export function settle(tree) {
  const groups = [...tree.querySelectorAll("g")];
  // All are measured before any is changed, or the page would be laid out again for each word.
  const boxes = groups.map(group => group.getBBox());
  const marked = [...tree.querySelectorAll(".matched")].map(word => word.getBoundingClientRect());
  const frame = tree.getBoundingClientRect();
  return () => {
    boxes.forEach(({ x, y, width, height }, n) => {
      const box = document.createElementNS(SVG, "rect");
      const place = { x: x - 6, y: y - 1, width: width + 12, height: height + 3, rx: 5 };
      Object.entries(place).forEach(([name, value]) => box.setAttribute(name, value));
      groups[n].prepend(box);
    });
    if (!marked.length) return;
    const left = Math.min(...marked.map(word => word.left));
    const right = Math.max(...marked.map(word => word.right));
    const middle = right - left < frame.width ? (left + right) / 2 : marked[0].x + marked[0].width / 2;
    tree.scrollLeft += middle - (frame.left + frame.width / 2);
  };
}
