// What the corpora have: relations, their commonest patterns, and features.

import { inventory, isReady, version } from "./corpora.js";
import { $, empty, fill, h, isolated, number, percent, refill } from "./dom.js";
import { label, tallied, test } from "./grew.js";
import { Job } from "./jobs.js";
import { address, afresh, chosen, state } from "./state.js";

const MOST_PATTERNS = 60;
const MOST_VALUES = 60;
const taking = new Job("inventory", "Counting", $("browse-status"));
let isKnown = false;
let takenOf = null;

const example = (request, key, ...children) => h("a", { href: address({ ...afresh(request), key }) }, children);
const tag = upos => (upos === null ? "!upos" : test("upos", upos));
const edgeRequest = (relation, head, dependent) => `pattern { H [${tag(head)}]; D [${tag(dependent)}]; H -[${label(relation)}]-> D }`;
const headFirst = rows => percent(rows.reduce((sum, row) => sum + row[3] * row[4], 0) / rows.reduce((sum, row) => sum + row[4], 0));

function table(titles, rows) {
  const head = h("tr", {}, titles.map(([title, selector = "th"]) => h(selector, {}, title)));
  return h(".scroll", {}, h("table.full", {}, h("thead", {}, head), h("tbody", {}, rows)));
}

function relations(byLabel, current) {
  const rows = tallied(inventory.edges, ([own]) => own).map(([relation, count]) => h("tr", {},
    h("th", {}, h("a", { href: address({ relation }), "aria-current": relation === current && "true" }, isolated(relation))),
    h("td.number", {}, example(`pattern { H -[${label(relation)}]-> D }`, ["H#D"], number(count))),
    h("td.number", {}, headFirst(byLabel.get(relation)))));
  return table([["Relation"], ["Edges", "th.number"], ["Head first", "th.number"]], rows);
}

function crossed(relation, rows) {
  const [heads, dependents] = [1, 2].map(side => tallied(rows, row => row[side]).map(([upos]) => upos));
  const counts = new Map(tallied(rows, row => JSON.stringify(row.slice(1, 3))));
  const most = Math.max(...counts.values());
  const cell = (head, dependent) => {
    const count = counts.get(JSON.stringify([head, dependent]));
    if (!count) return h("td.number.quiet", {}, "·");
    return h("td.number.count", { "--share": count / most }, example(edgeRequest(relation, head, dependent), [], number(count)));
  };
  return table(
    [["Head ↓ dependent →"], ...dependents.map(upos => [upos ?? "(none)", "th.number"])],
    heads.map(head => h("tr", {}, h("th", {}, head ?? "(none)"), dependents.map(dependent => cell(head, dependent)))));
}

function patterns() {
  const shape = row => JSON.stringify(row.slice(0, 3));
  const between = inventory.edges.filter(([relation, head]) => relation !== "punct" && head !== null);
  const byShape = Map.groupBy(between, shape);
  const rows = tallied(between, shape).slice(0, MOST_PATTERNS).map(([own, count]) => {
    const [relation, head, dependent] = JSON.parse(own);
    return h("tr", {},
      h("th", {}, head, " ", h("code.label", {}, `-[${relation}]->`), " ", dependent ?? "(none)"),
      h("td.number", {}, example(edgeRequest(relation, head, dependent), ["H#D"], number(count))),
      h("td.number", {}, headFirst(byShape.get(own))));
  });
  return table([["Pattern"], ["Edges", "th.number"], ["Head first", "th.number"]], rows);
}

function features() {
  const byName = Map.groupBy(inventory.features, ([name]) => name);
  const chip = ([name, value, count]) => {
    const link = example(`pattern { X [${test(name, value)}] }`, [name === "upos" ? "X.lemma" : "X.upos"], isolated(value), " ", h("span.quiet", {}, number(count)));
    link.className = "chip";
    return link;
  };
  const rows = tallied(inventory.features, ([name]) => name).map(([name]) => {
    const values = byName.get(name);
    const more = values.length > MOST_VALUES && example(`pattern { X [${name}] }`, [`X.${name}`], `all ${number(values.length)}`);
    return h("tr", {}, h("th", {}, name), h("td", {}, h(".chips", {}, values.slice(0, MOST_VALUES).map(chip), more)));
  });
  return table([["Feature"], ["Values, and their words"]], rows);
}

const parts = Object.fromEntries(["relations", "crossed", "patterns", "features"].map(name => [name, h("section.card")]));

export function showBrowse() {
  if (!isReady() || !isKnown) return fill($("inventory"));
  if (!inventory.features.length && !inventory.edges.length) return fill($("inventory"), empty("These corpora have no annotated words."));
  const byLabel = Map.groupBy(inventory.edges, ([own]) => own);
  const current = [state.relation, "obj", ...byLabel.keys()].find(relation => byLabel.has(relation));
  refill(parts.relations, h("h2", {}, "Relations"), relations(byLabel, current));
  fill(parts.crossed, current && [h("h2", {}, "What ", h("span.node", {}, isolated(current)), " joins"), crossed(current, byLabel.get(current))]);
  refill(parts.patterns, h("h2", {}, "Commonest patterns"), patterns());
  refill(parts.features, h("h2", {}, "Parts of speech and features"), features());
  parts.crossed.hidden = !current;
  if (!$("inventory").contains(parts.relations)) fill($("inventory"), Object.values(parts));
}

/** The editor completes from it too. */
export function takeInventory() {
  if (takenOf !== version) taking.clear();
  takenOf = version;
  taking.update(chosen(), {
    start() {
      isKnown = false;
      Object.assign(inventory, { edges: [], features: [] });
    },
    result(found) {
      isKnown = true;
      Object.assign(inventory, found);
      if (state.view === "browse") showBrowse();
    },
  });
}
