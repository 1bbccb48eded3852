// Study files, the one that is running, and past runs.

import { choices } from "./corpora.js";
import { $, debounced, empty, fill, h, isolated, onSubmit, refill } from "./dom.js";
import { fileAddress } from "./exporting.js";
import { busyBox, errorBox, fetched, Job, warningBoxes } from "./jobs.js";
import { address, go, state } from "./state.js";
import { isSaved, openFile, openStudy, refresh, save } from "./study-file.js";

const WATCH_MILLISECONDS = 1500;
const RUN_MILLISECONDS = 400;
const listing = new Job("studies", "Listing", $("files-status"));
const copying = new Job("copy_study", "Creating", $("files-status"));
const recalling = new Job("past_runs", "Listing", $("runs-status"));
let busy = null;
let timer;

const fileLink = (path, ...children) => h("a", { href: fileAddress(path), target: "_blank" }, children);

function showFiles({ files, builtin }) {
  const link = ({ name, title }) =>
    h("a", { href: address({ study: name }), "aria-current": name === state.study && "true" }, isolated(name), h("span.quiet", { dir: "auto" }, title));
  refill($("files"), files.length ? files.map(link) : h("p.quiet", {}, "There is none yet. Create one, or make one of a search under Explore."));
  if ($("builtin").length) return;
  fill($("builtin"), h("option", { value: "" }, "the starter"), builtin.map(({ name, title }) => h("option", { title }, name)));
}

function runCard({ folder, title, created, verdicts, headlines, tables, is_outdated }) {
  const when = new Date(created).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  return h("article.card", {},
    h(".row.spread.wrap", {},
      h("b", {}, fileLink(`${folder}/report.html`, isolated(title), " ↗")),
      h(".row", {}, Object.entries(verdicts).map(([verdict, count]) => h(`span.verdict.${verdict}`, {}, `${count} ${verdict}`)))),
    h("p.quiet.path", {}, `${when} · ${folder}`, is_outdated && h("b", {}, " · Its file has changed since.")),
    headlines.slice(0, 3).map(line => h("p", {}, line)),
    h("details", {}, h("summary.quiet", {}, "Tables"), h(".chips", {}, tables.map(name => h("span.chip", {}, fileLink(`${folder}/tables/${name}.csv`, name))))));
}

function showRuns() {
  recalling.run({}, { result: runs => fill($("runs"), runs.length ? runs.map(runCard) : empty("A study that you run leaves its report here.")) });
}

function outcome({ file, is_cancelled, events: { result, error, end } }) {
  if (result) return [h("p", {}, `${file} has finished. `, h("b", {}, fileLink(`${result.folder}/report.html`, "Open its report ↗"))), warningBoxes(end?.warnings ?? [])];
  if (is_cancelled) return h(".warning", {}, `${file} was cancelled. What was finished is kept, and the next run starts from there.`);
  return error && errorBox(error.message);
}

async function follow(options = {}) {
  let run;
  try {
    run = await (await fetched("run", options)).json();
  } catch (error) {
    busy = null;
    $("run").disabled = false;
    return fill($("running"), !error.isLost && errorBox(error.message));
  }
  clearTimeout(timer);
  $("run").disabled = run.is_running;
  if (!run.is_running) {
    if (busy) showRuns();
    fill($("running"), (busy || run.file === state.study) && outcome(run));
    busy = null;
    return;
  }
  if (!busy) fill($("running"), (busy = busyBox(`Running ${run.file}`, () => follow({ method: "DELETE" }))));
  const step = run.is_cancelled ? { description: "Cancelling" } : run.events.progress;
  if (step) busy.update({ ...step, description: `${run.file} · ${step.description}` });
  timer = setTimeout(follow, RUN_MILLISECONDS);
}

export async function showStudies() {
  fill($("folder"), choices.folder);
  showRuns();
  follow();
  await openStudy(state.study);
  listing.run({}, { result: showFiles });
}

setInterval(() => state.view === "studies" && !document.hidden && $("lost").hidden && refresh(), WATCH_MILLISECONDS);
$("toml").addEventListener("input", debounced(WATCH_MILLISECONDS, showRuns));
onSubmit($("copy-form"), () => copying.run({ source: $("builtin").value }, { result: ({ file }) => go({ study: file }) }));
$("run").onclick = async () => {
  await save();
  await refresh();
  if (isSaved()) follow({ method: "POST", body: JSON.stringify({ file: openFile() }) });
};
