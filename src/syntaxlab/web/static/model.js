// Trying a model on typed sentences, and on pairs made from the search.

import { choices, isReady } from "./corpora.js";
import { $, direction, drawn, empty, fill, h, isolated, onSubmit } from "./dom.js";
import { Job } from "./jobs.js";
import { go, search, state } from "./state.js";

const EXAMPLES = "The keys to the cabinet are on the table.\nThe keys to the cabinet is on the table.";
const reading = new Job("readings", "Reading", $("readings-status"));
const naming = new Job("check_request", "Checking", h("div"));
const editing = new Job("preview_pairs", "Editing", $("pairs-status"));
const scoring = new Job("scores", "Scoring", $("scores-status"));
const drafting = new Job("draft_study", "Writing the study", $("scores-status"));
const fields = { model: "model-name", sentences: "sentences", by: "by", probe: "probe", edits: "edits" };
const filled = {};

const lines = text => text.split("\n").map(line => line.trim()).filter(Boolean);
const modelName = () => $("model-name").value.trim();

function readingCard({ is_leftward, is_causal, by, pieces, tree, no_tree }) {
  const piece = ({ text, surprisal, is_unknown }) => h(".piece", { "--bits": surprisal ?? 0, title: is_unknown && "The model has no token for this." },
    h("small", {}, surprisal === null ? "–" : surprisal.toFixed(1), is_unknown && "?"), h("div"), isolated(text));
  const isScored = pieces.every(({ surprisal }) => surprisal !== null);
  const sum = pieces.reduce((bits, { surprisal }) => bits + surprisal, 0).toFixed(1);
  const measure = `${is_causal ? "Surprisal" : "Surprisal when masked"}, by ${by}: ${sum} bits in all.`;
  const unknown = pieces.some(({ is_unknown }) => is_unknown) && " A ? marks what the model has no token for.";
  return h(".card.reading", {},
    h("div", {}, h(".pieces", { dir: direction(is_leftward) }, pieces.map(piece)), h("p.quiet", {}, isScored ? measure : "The model cannot score this.", unknown)),
    h("div", {}, tree && drawn(tree, is_leftward), h("p.quiet", {}, no_tree ?? "The probe's tree. A number on an arc is its distance.")));
}

function read() {
  const sentences = lines(state.sentences);
  if (!sentences.length) {
    reading.clear();
    return fill($("readings"), empty("Type sentences, and see how surprised a model is at each word, beside the tree that a probe finds in it."));
  }
  reading.update({ model: state.model, sentences, by: state.by, probe: state.probe }, {
    start() {
      fill($("readings"));
      fill($("read-by"), state.model);
    },
    result: found => $("readings").append(readingCard(found)),
  });
}

/** Each sentence, with the stretch that differs from the other marked. */
function differences(good, bad) {
  const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
  const [a, b] = [good, bad].map(text => Array.from(segmenter.segment(text), ({ segment }) => segment));
  const shortest = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < shortest && a[start] === b[start]) start++;
  while (end < shortest - start && a.at(-1 - end) === b.at(-1 - end)) end++;
  return [a, b].map(own => {
    const middle = own.slice(start, own.length - end).join("");
    return [own.slice(0, start).join(""), middle && h("mark", {}, middle), own.slice(own.length - end).join("")];
  });
}

function score(pairs, cells, verdict) {
  const model = modelName();
  scoring.run({ model, sentences: pairs.flatMap(({ good, bad }) => [good, bad]) }, {
    result(scores) {
      const leads = pairs.map((_, n) => (scores[2 * n] === null || scores[2 * n + 1] === null ? null : scores[2 * n] - scores[2 * n + 1]));
      leads.forEach((lead, n) => {
        const text = lead === null ? "not scored" : `${lead > 0 ? "+" : "−"}${Math.abs(lead).toFixed(1)}`;
        fill(cells[n], h(lead === null ? "span.verdict" : lead > 0 ? "span.verdict.met" : "span.verdict.refuted", {}, text));
      });
      const scored = leads.filter(lead => lead !== null);
      fill(verdict, `${model} prefers the attested sentence in ${scored.filter(lead => lead > 0).length} of these ${scored.length}. Beside each is its lead, in bits.`);
    },
  });
}

function showPairs({ pairs, summary, is_complete }) {
  const notes = h("p.quiet", {}, !is_complete && "Only a sample of the matches is edited here. ", summary.map(line => [line.trim(), h("br")]));
  if (!pairs.length) return fill($("pairs"), empty("These edits give no pair."), notes);
  const cells = pairs.map(() => h("span.number"));
  const verdict = h("p", { "aria-live": "polite" });
  const rows = pairs.map(({ good, bad, origin, is_leftward }, n) => {
    const [attested, edited] = differences(good, bad);
    const dir = direction(is_leftward);
    return h(".pair", { title: origin }, h("div", {}, h("p", { dir }, attested), h("p.neighbour", { dir }, "*", edited)), cells[n]);
  });
  const draft = () => drafting.run({ ...search(), edits: state.edits, model: modelName() }, { result: ({ file }) => go({ view: "studies", study: file }) });
  const actions = h(".row.wrap", {}, h("button", { onclick: () => score(pairs, cells, verdict) }, "Score with the model"), h("button", { onclick: draft }, "Make a study of these"));
  fill($("pairs"), notes, actions, $("scores-status"), verdict, h(".card", {}, rows));
}

function showIdeas({ nodes: [first, second] }) {
  const ideas = [first && `flip ${first}.Number`, second && `swap ${first} ${second}`, second && `move ${second} before ${first}`, first && `delete ${second ?? first}`];
  fill($("edit-ideas"), ideas.filter(Boolean).map(edits => h("button.chip", { type: "button", onclick: () => go({ edits }) }, edits)));
}

function clearPairs(...instead) {
  scoring.clear();
  $("pairs").after($("scores-status"));
  fill($("pairs"), instead);
}

function edit() {
  const hasRequest = Boolean(state.request.trim());
  $("edits-form").hidden = $("pairs-request").hidden = !hasRequest;
  fill($("pairs-request"), state.request, state.cell.length > 0 && "\n% All its matches, not only the chosen cell.");
  naming.update({ request: state.request }, { result: showIdeas });
  if (hasRequest && state.edits && isReady()) {
    return editing.update({ ...search(), keys: [], cell: {}, edits: state.edits }, { start: clearPairs, result: showPairs });
  }
  editing.clear();
  clearPairs(!hasRequest && empty("Search under Explore first. Its matches can then be edited into minimal pairs here."));
}

export const leaveModel = () => drafting.clear();

export function showModel() {
  const probe = $("probe").value;
  fill($("probe"), h("option", { value: "" }, "the model's own"), choices.probes.map(name => h("option", {}, name)));
  $("probe").value = probe;
  for (const [name, id] of Object.entries(fields)) {
    if (filled[name] !== state[name]) $(id).value = state[name] || (name === "sentences" ? EXAMPLES : "");
    filled[name] = state[name];
  }
  read();
  edit();
}

onSubmit($("model-form"), () => {
  reading.clear();
  go({ model: modelName(), sentences: $("sentences").value, by: $("by").value, probe: $("probe").value });
});
$("sentences").addEventListener("keydown", event => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("model-form").requestSubmit();
});
onSubmit($("edits-form"), () => {
  editing.clear();
  go({ edits: $("edits").value.trim() });
});
