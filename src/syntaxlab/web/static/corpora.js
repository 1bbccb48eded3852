// Choosing corpora, adding files, and getting them ready.

import { $, counted, empty, fill, h } from "./dom.js";
import { ask, busyBox, errorBox, fetched, Job } from "./jobs.js";
import { changed, chosen, go, note, state } from "./state.js";

const OWN = { given: "Named at the start", folder: "In the working folder", sample: "Small samples, written by a model" };
const preparing = new Job("prepare", "Opening the corpora", $("preparing"));
export let choices = { corpora: [], probes: [], folder: "" };
let picked = new Set();
let ready = null;
/** Of the corpora's contents. */
export let version = null;

const isSample = name => choices.corpora.some(choice => choice.name === name && choice.where === "sample");
export const isReady = () => ready === JSON.stringify(chosen());
export const inventory = { edges: [], features: [] };

export async function loadChoices() {
  choices = await ask("choices");
}

/** Those that were named at the start, or else the samples, which need no download. */
export function chooseFirst() {
  const from = where => choices.corpora.filter(choice => choice.where === where).map(choice => choice.name);
  if (!state.corpus.length) note({ corpus: from("given").length ? from("given") : from("sample") });
}

export function showChosen() {
  const titles = state.corpus.map(name => choices.corpora.find(choice => choice.name === name)?.title ?? name);
  const options = [state.sud && "as SUD", state.enhanced && "enhanced", state.unique && "no repeats"].filter(Boolean);
  const more = titles.length > 1 ? ` and ${titles.length - 1} more` : "";
  $("samples").hidden = !state.corpus.some(isSample);
  $("chosen").textContent = [(titles[0] ?? "none") + more, ...options].join(", ");
}

export function prepare() {
  const asked = chosen();
  preparing.update(asked, {
    start() {
      ready = null;
      fill($("size"));
    },
    result({ words, version: found }) {
      ready = JSON.stringify(asked);
      version = found;
      fill($("size"), counted(words, "word"));
      changed();
    },
  });
}

export function prepareAgain() {
  preparing.clear();
  ready = null;
}

/** If a file has changed, everything is counted again. */
export function heedVersion(found) {
  if (found === version || !isReady()) return;
  prepareAgain();
  changed();
}

export async function checkVersion() {
  const asked = chosen();
  if (!isReady()) return;
  const size = await ask("prepare", asked).catch(() => null);
  if (size && ready === JSON.stringify(asked)) heedVersion(size.version);
}

function shown() {
  const wanted = $("filter").value.trim().toLowerCase();
  const fits = choice => [choice.title, choice.language, choice.family].join(" ").toLowerCase().includes(wanted);
  const isOffered = choice => !$("at-hand").checked || choice.where !== "online" || picked.has(choice.name);
  const strays = [...picked].filter(name => !choices.corpora.some(choice => choice.name === name));
  return [...strays.map(name => ({ name, title: name, where: "given" })), ...choices.corpora]
    .filter(choice => fits(choice) && isOffered(choice) && ["", choice.family].includes($("family").value));
}

function showCount() {
  const online = choices.corpora.filter(choice => picked.has(choice.name) && choice.where === "online");
  const download = online.length ? `, and download ${online.length}` : "";
  $("use").textContent = `Use ${counted(picked.size, "corpus", "corpora")}${download}`;
  $("use").disabled = !picked.size;
}

/** The samples are no evidence, so they are never counted together with real text. */
function pick(names) {
  const takesSamples = names.every(isSample);
  picked = new Set([...picked, ...names].filter(name => isSample(name) === takesSamples));
  $("choices").querySelectorAll("input").forEach(box => (box.checked = picked.has(box.value)));
}

function row({ name, title, where }) {
  const onchange = event => {
    if (event.target.checked) pick([name]);
    else picked.delete(name);
    showCount();
  };
  const box = h("input", { type: "checkbox", value: name, checked: picked.has(name), onchange });
  return h("label.plain", {}, box, h("bdi", {}, title), where === "online" && h("span.quiet", {}, "to download"));
}

function showList() {
  const groups = Map.groupBy(shown(), choice => OWN[choice.where] ?? `UD · ${choice.family ?? "other"}`);
  const isOwn = title => Object.values(OWN).includes(title);
  const titles = [...groups.keys()].sort((a, b) => isOwn(b) - isOwn(a) || (isOwn(a) ? 0 : a.localeCompare(b)));
  const none = empty($("at-hand").checked ? "None on this computer fits. Untick the box above to see those to download." : "None fits.");
  fill($("choices"), titles.length ? titles.map(title => [h("h3", {}, title), groups.get(title).map(row)]) : none);
  showCount();
}

async function open() {
  picked = new Set(state.corpus);
  const families = [...new Set(choices.corpora.map(choice => choice.family).filter(Boolean))].sort();
  fill($("family"), h("option", { value: "" }, "Every family"), families.map(family => h("option", {}, family)));
  $("filter").value = "";
  $("at-hand").checked = choices.corpora.some(choice => choice.where === "local");
  for (const option of ["sud", "enhanced", "unique"]) $(option).checked = state[option];
  fill($("upload-status"));
  showList();
  $("corpora").showModal();
  const before = JSON.stringify(choices);
  await loadChoices().catch(error => fill($("upload-status"), errorBox(error.message)));
  if (JSON.stringify(choices) !== before) showList();
}

async function upload(files) {
  const controller = new AbortController();
  const errors = [];
  const added = [];
  for (const file of files) {
    fill($("upload-status"), busyBox(`Reading ${file.name}`, () => controller.abort()));
    try {
      const response = await fetched(`upload/${encodeURIComponent(file.name)}`, { method: "PUT", body: file, signal: controller.signal });
      const { name } = await response.json();
      await ask("prepare", { corpora: [name] }, {}, controller.signal);
      added.push(name);
    } catch (error) {
      if (!controller.signal.aborted) errors.push(errorBox(error.message));
    }
  }
  fill($("upload-status"), errors);
  if (!added.length) return;
  await loadChoices();
  pick(added);
  $("filter").value = $("family").value = "";
  showList();
}

$("choose").onclick = $("choose-real").onclick = open;
for (const id of ["filter", "family", "at-hand"]) $(id).oninput = showList;
$("all").onclick = () => {
  if (shown().length) pick(shown().map(choice => choice.name));
  showList();
};
$("none").onclick = () => {
  picked.clear();
  showList();
};
$("add").onclick = () => $("upload").click();
$("upload").onchange = () => upload([...$("upload").files]).finally(() => ($("upload").value = ""));
$("use").onclick = () => {
  prepareAgain();
  go({ corpus: [...picked], sud: $("sud").checked, enhanced: $("enhanced").checked, unique: $("unique").checked, cell: [], page: 1 });
};
