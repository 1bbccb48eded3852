// Matches, as trees or as a concordance.

import { builder, settle } from "./builder.js";
import { version } from "./corpora.js";
import { direction, drawn, fill, h, isolated } from "./dom.js";
import { Job } from "./jobs.js";
import { chosen, state } from "./state.js";

const WORD_FIELDS = { form: "Form", lemma: "Lemma", upos: "UPOS", xpos: "XPOS", feats: "Features", head: "Head", deprel: "Relation", misc: "MISC" };

const piece = ([text, names]) => (names ? h("mark", {}, text, h("sub", {}, isolated(names))) : text);

/** A button that shows and hides `parts`, which `load` fills the first time. */
function disclosure(title, parts, load) {
  let isLoaded = false;
  parts.forEach(part => (part.hidden = true));
  const onclick = ({ currentTarget: button }) => {
    parts.forEach(part => (part.hidden = !part.hidden));
    button.setAttribute("aria-expanded", String(!parts[0].hidden));
    if (!isLoaded) load();
    isLoaded = true;
  };
  return h("button.link", { "aria-expanded": "false", onclick }, title);
}

function wordTable(words) {
  const cell = (word, field) => h("td", {}, word[field] !== "_" && isolated(String(word[field]).replaceAll("|", field === "form" ? "|" : " | ")));
  return h("table", {},
    h("thead", {}, h("tr", {}, h("th", {}, "№"), Object.values(WORD_FIELDS).map(title => h("th", {}, title)))),
    h("tbody", {}, words.map((word, n) => h("tr", {}, h("th", {}, n + 1), Object.keys(WORD_FIELDS).map(field => cell(word, field))))));
}

function loadContext(asked, before, after, status) {
  const line = ({ text, is_leftward, name }) => h("p.neighbour", { dir: direction(is_leftward), title: name }, text);
  new Job("context", "Reading", status).run(asked, {
    result([earlier, later]) {
      fill(before, earlier.length ? earlier.map(line) : h("p.quiet", {}, "The text starts here."));
      fill(after, later.length ? later.map(line) : h("p.quiet", {}, "The text ends here."));
    },
  });
}

function card(match) {
  const [before, after, status, table] = [h("div"), h("div"), h("div"), h(".wide")];
  const asked = { ...chosen(), place: match.place, version };
  const tree = drawn(match.svg, match.is_leftward);
  const values = Object.entries(match.values).map(([key, value]) => h("span.chip", {}, `${key} = `, isolated(String(value ?? "none"))));
  return h("article.card", {},
    h(".row.spread.wrap", {},
      h("span.quiet.origin", {}, h("b", {}, isolated(match.corpus)), " · ", isolated(match.origin)),
      h(".row.wrap", {},
        disclosure("Context", [before, after], () => loadContext(asked, before, after, status)),
        disclosure("Words", [table], () => fill(table, wordTable(match.words))))),
    status, before,
    h("p.sentence", { dir: direction(match.is_leftward) }, match.pieces.map(piece)),
    match.translation && h("p.quiet", { dir: "auto" }, `‘${match.translation}’`),
    after, tree, h(".chips", {}, values), builder(tree, match.words, match.is_leftward), table);
}

function line(match) {
  const { pieces } = match;
  const parts = [pieces.slice(0, 1), pieces.slice(1, -1), pieces.slice(1).slice(-1)];
  const spans = parts.map(part => h("span", {}, h("span", {}, part.map(piece))));
  const summary = h(pieces.length > 1 ? "summary" : "summary.whole", { dir: direction(match.is_leftward), title: match.origin }, spans);
  const details = h("details", {}, summary);
  if (state.corpus.length > 1 || state.corpus[0].includes("*")) summary.append(h("small.quiet", {}, match.corpus));
  details.addEventListener("toggle", () => {
    details.append(card(match));
    settleAll(details);
  }, { once: true });
  return details;
}

function settleAll(element) {
  [...element.querySelectorAll(".tree")].map(settle).forEach(finish => finish());
}

export function showMatches(element, matches, layout) {
  fill(element, layout === "trees" ? matches.map(card) : h(".card.lines", {}, matches.map(line)));
  settleAll(element);
}
