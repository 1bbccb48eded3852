// What the page knows of Grew's language: its look, what may come next, and how to write values.

const NAME = String.raw`[\p{L}\p{N}_]`;
const COLUMNS = ["upos", "lemma", "form", "xpos"];
const EDGE_FIELDS = ["label", "1", "2", "deep", "length", "delta"];
const BLOCKS = ["pattern", "with", "without", "global"];

export const TOKENS = new RegExp(
  [
    String.raw`(?<comment>%.*)`,
    String.raw`(?<string>(?:re)?"(?:[^"\\\n]|\\.)*"?|(?<=[=>]\s*)/(?:[^/\\\n]|\\.)+/i?)`,
    String.raw`(?<label>-\[[^\]\n]*(?:\]->)?|->>?)`,
    String.raw`(?<keyword>\b(?:${BLOCKS.join("|")})(?=\s*\{))`,
    String.raw`(?<node>(?<!\[[^\]\n]*|[.=|]\s*|${NAME})\p{Lu}${NAME}*\$?)`,
  ].join("|"),
  "gu",
);

export const SNIPPETS = [
  ["A word's part of speech", "pattern { X [upos=VERB] }", ["X.lemma"]],
  ["A feature", "pattern { X [Number=Plur] }", ["X.upos"]],
  ["Two words in a row", "pattern { A [upos=ADJ]; N [upos=NOUN]; A < N }", []],
  ["The order of verb and object", "pattern { V -[obj]-> O }", ["V#O"]],
  ["Subject, verb and object", "pattern { V -[nsubj]-> S; V -[obj]-> O }", ["S#V#O"]],
  ["Prepositions and postpositions", "pattern { N -[case]-> P; P [upos=ADP] }", ["{P << N}"]],
  ["Agreement in number", "pattern { V -[nsubj]-> S; V [Number]; S [Number] }", ["S.Number", "V.Number"]],
  ["A verb that lacks a subject", "pattern { V [upos=VERB] }\nwithout { V -[1=nsubj|csubj]-> S }", []],
  ["What depends on a noun", "pattern { N [upos=NOUN]; e: N -> D }", ["e.label", "N#D"]],
  ["Forms that fit a regex", "pattern { X [form=/.*ing/] }", ["X.upos"]],
  ["Edges that cross", "pattern { e: A -> B; f: C -> D; e >< f; A << C }", ["e.label"]],
];

const quoted = text => `"${text.replace(/["\\]/g, "\\$&")}"`;
const value = text => (/^[A-Za-z]\w*$/.test(text) && !BLOCKS.includes(text) ? text : quoted(text));
export const label = text => (/^[A-Za-z][\w:@]*$/.test(text) ? text : quoted(text));
export const test = (name, given) => `${name}=${["form", "lemma"].includes(name) ? quoted(given) : value(given)}`;
export const featureName = name => name.replace(/\[(.+)\]$/, "__$1");

/** Sums the last of each row by what `name` gives it, and puts the largest first. */
export function tallied(rows, name) {
  const totals = new Map();
  for (const row of rows) totals.set(name(row), (totals.get(name(row)) ?? 0) + row.at(-1));
  return [...totals].sort((a, b) => b[1] - a[1]);
}

/** For the editor. `before` is the text up to the caret, and `inventory` what the corpora have. */
export function completions(before, isAskedFor, inventory, edgeNames) {
  const line = before.split("\n").at(-1).replace(/"(?:[^"\\]|\\.)*"/g, "q");
  if (/["%]/.test(line)) return null;
  const offer = (prefix, pairs, write = String) => ({ prefix, choices: pairs.map(([text, count]) => ({ text: write(text), count })) });
  const listed = names => names.map(name => [name]);
  const ending = pattern => line.match(new RegExp(`${pattern}(${NAME}*)$`, "u"));
  const named = tallied(inventory.features, ([name]) => name).filter(([name]) => name !== "upos");
  const features = [...listed(COLUMNS), ...named];

  const edge = line.match(/-\[(?:\^|1=)?(?:[^\]=]*\|)?([^\]|=,]*)$/);
  if (edge) return offer(edge[1], tallied(inventory.edges, ([own]) => own), label);
  const tested = ending(String.raw`(${NAME}+)\s*(?:=|<>)\s*(?:[^\s,;\]|]+\|)*`);
  if (tested && ["label", "deprel"].includes(tested[1])) return offer(tested[2], tallied(inventory.edges, ([own]) => own), value);
  if (tested) return offer(tested[2], tallied(inventory.features.filter(([name]) => name === tested[1]), row => row[1]), value);
  const field = ending(String.raw`(${NAME}+)\$?\.`);
  if (field?.[1] === "corpus") return offer(field[2], listed(["name", "language", "genus", "family"]));
  if (field?.[1] === "meta") return offer(field[2], listed(["sent_id", "text"]));
  if (field) return offer(field[2], edgeNames.includes(field[1]) ? listed(EDGE_FIELDS) : features);
  const inNode = ending(String.raw`(?<!-)\[(?:[^\]]*,)?\s*!?`);
  if (inNode) return offer(inNode[1], features);
  const [, word] = ending("");
  const isOutside = before.lastIndexOf("{") <= before.lastIndexOf("}");
  return isOutside && (word || isAskedFor) ? offer(word, listed(BLOCKS)) : null;
}
