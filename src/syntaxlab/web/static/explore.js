// A search's results: its total, its clusters, and a page of its matches.

import { chosenRow, gridOf, plotOf, worded } from "./clusters.js";
import { heedVersion, isReady, prepareAgain } from "./corpora.js";
import { $, counted, empty, fill, h, isolated, number, refill } from "./dom.js";
import { Job } from "./jobs.js";
import { showMatches } from "./matches.js";
import { leaveRequest, onSearch, showRequest } from "./request.js";
import { cellPairs, go, search, state } from "./state.js";

const PAGE_SIZES = { trees: 10, lines: 40 };
const listing = new Job("matches", "Searching", $("matches-status"), $("matches"));
const clustering = new Job("clusters", "Clustering", $("clusters-status"));
const drafting = new Job("draft_study", "Writing the study", $("draft-status"));
let total = { of: null, count: null };
let clusters = null;

const pageSize = () => PAGE_SIZES[state.layout] ?? PAGE_SIZES.lines;
const isBlank = () => !state.request.trim();

function showSwitch(id, options) {
  refill($(id), options.map(([title, isOn, changes]) => h("button", { "aria-pressed": String(isOn), onclick: () => go(changes) }, title)));
}

function showToolbar() {
  const first = (state.page - 1) * pageSize();
  const layout = name => ({ layout: name, page: Math.floor(first / PAGE_SIZES[name]) + 1 });
  showSwitch("layout", [["Trees", state.layout === "trees", layout("trees")], ["Concordance", state.layout !== "trees", layout("lines")]]);
  showSwitch("order", [
    ["In order", !state.shuffled, { shuffled: false, seed: 0, page: 1 }],
    [state.shuffled ? "Shuffle again" : "Shuffled", state.shuffled, { shuffled: true, seed: state.seed + state.shuffled, page: 1 }],
  ]);
  const remover = ([key, label]) => {
    const onclick = () => go({ cell: cellPairs().filter(([own]) => own !== key).flat(), page: 1 });
    return h("button.chip.on", { onclick, "aria-label": `Stop keeping to ${key} = ${worded(label)}` }, `${key} = `, isolated(worded(label)), " ✕");
  };
  refill($("cell"), state.cell.length > 0 && h("span.quiet", {}, "Only"), cellPairs().map(remover));
  showPages();
}

function showPages() {
  const last = total.count === null ? Infinity : Math.ceil(total.count / pageSize());
  const turn = page => {
    go({ page: Math.max(1, Math.min(page || 1, last)) });
    if ($("toolbar").getBoundingClientRect().top < 0) $("toolbar").scrollIntoView();
  };
  for (const element of document.querySelectorAll(".pages")) {
    element.hidden = last < 2 && state.page === 1;
    refill(element,
      h("button", { disabled: state.page === 1, onclick: () => turn(state.page - 1) }, "Previous"),
      h("input", { type: "number", min: 1, value: state.page, "aria-label": "Page", onchange: event => turn(Math.round(event.target.value)) }),
      h("span.quiet", {}, `of ${total.count === null ? "…" : number(last)}`),
      h("button", { disabled: state.page >= last, onclick: () => turn(state.page + 1) }, "Next"));
  }
}

function showTotal({ total: count, words, repeats, version }) {
  total.count = count;
  const what = isBlank() ? counted(count, "sentence") : counted(count, "match", "matches");
  const where = state.cell.length ? "in this cell" : `in ${counted(words, "word")}`;
  fill($("total"), what, " ", h("small", {}, where, repeats ? `, without ${counted(repeats, "repeated sentence")}` : ""));
  showPages();
  heedVersion(version);
}

function showPage(matches) {
  $("matches").removeAttribute("aria-busy");
  $("toolbar").hidden = $("open-export").disabled = $("to-study").disabled = false;
  const tip = state.layout === "trees" ? "Click words in a tree to see their features, and to make a request of them." : "Click a line for its tree and its context.";
  $("tip").textContent = matches.length && state.page === 1 ? tip : "";
  if (matches.length) return showMatches($("matches"), matches, state.layout);
  const none = ["Nothing matches. Try fewer conditions, or ", h("button.link", { onclick: () => go({ view: "browse" }) }, "see what the corpora have"), "."];
  $("toolbar").hidden = state.page === 1;
  fill($("matches"), empty(state.page > 1 ? "There are not so many pages." : none));
}

function clearMatches(heading) {
  fill($("total"), heading);
  [$("matches"), $("tip")].forEach(element => fill(element));
  $("open-export").disabled = $("to-study").disabled = true;
  [$("toolbar"), ...document.querySelectorAll(".pages")].forEach(element => (element.hidden = true));
}

function list() {
  const asked = search();
  let hasPage = false;
  listing.update({ ...asked, start: (state.page - 1) * pageSize(), size: pageSize(), shuffled: state.shuffled }, {
    start() {
      if (total.of === JSON.stringify(asked)) return;
      total = { of: JSON.stringify(asked), count: null };
      fill($("total"), "Counting…");
    },
    result(part) {
      if (part.matches) showPage(part.matches);
      else showTotal(part);
      hasPage ||= Boolean(part.matches);
    },
    failure(error) {
      total.of = null;
      if (!hasPage) clearMatches("No result");
      else if (total.count === null) fill($("total"), "Not counted to the end");
      // The editor marks a fault in the request itself.
      if (error.at?.source === "Request" && state.draft === null) fill($("matches-status"), empty("The request has a fault, which the editor marks."));
    },
  });
}

function showClusters() {
  const has = clusters?.grid.total > 0;
  $("grid").hidden = !(has && state.key.length);
  $("plot").hidden = !(has && clusters.points.length && !(isBlank() && !state.key.length));
  if (!$("grid").hidden) refill($("grid"), gridOf(clusters.grid));
  if (!$("plot").hidden) refill($("plot"), plotOf(clusters));
}

function cluster() {
  if (isBlank() && !state.key.length) {
    clustering.clear();
    clusters = null;
  } else {
    const of = JSON.stringify({ ...search(), cell: {} });
    clustering.update({ ...search(), cell: Object.fromEntries(chosenRow()) }, {
      // Choosing a row changes only the plot, so the grid stays.
      start: () => (clusters = clusters?.of === of ? { ...clusters, points: [] } : null),
      result(found) {
        clusters = { ...found, of };
        showClusters();
        heedVersion(found.version);
      },
    });
  }
  showClusters();
}

/** The count and the page have the same to say of a request. */
function hideRepeatedNotes() {
  const said = new Set([...$("matches-status").children].map(box => box.textContent));
  const isFaulty = $("matches-status").querySelector(".empty");
  for (const box of $("clusters-status").querySelectorAll(".warning, .error")) {
    box.hidden = !box.querySelector("button") && Boolean(isFaulty || said.has(box.textContent));
  }
}

export function showExplore() {
  showRequest();
  showToolbar();
  if (isReady()) {
    list();
    cluster();
    return;
  }
  [listing, clustering].forEach(job => job.clear());
  clusters = null;
  total.of = null;
  showClusters();
  clearMatches("");
}

/** Trees are measured as they are drawn, which cannot be done while they are hidden. */
export function leaveExplore() {
  [listing, drafting].forEach(job => job.clear());
  leaveRequest();
}

const observer = new MutationObserver(hideRepeatedNotes);
[$("matches-status"), $("clusters-status")].forEach(status => observer.observe(status, { childList: true }));
onSearch(() => {
  [listing, clustering].forEach(job => job.clear());
  total.of = null;
  if (!isReady()) prepareAgain();
});
$("to-study").onclick = () => drafting.run(search(), { result: ({ file }) => go({ view: "studies", study: file }) });
