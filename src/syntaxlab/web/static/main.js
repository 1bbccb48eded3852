// Shows the part of the workbench that the address names.

import { showBrowse, takeInventory } from "./browse.js";
import { checkVersion, chooseFirst, isReady, loadChoices, prepare, showChosen } from "./corpora.js";
import { $, fill } from "./dom.js";
import { leaveExplore, showExplore } from "./explore.js";
import "./exporting.js";
import { errorBox, Job } from "./jobs.js";
import { leaveModel, showModel } from "./model.js";
import { address, onChange, state } from "./state.js";
import { showStudies } from "./studies.js";
import { save } from "./study-file.js";

const VIEWS = { explore: showExplore, browse: showBrowse, model: showModel, studies: showStudies };
const tabs = [...document.querySelectorAll("nav a")];
let shownView = null;

function show() {
  const view = Object.hasOwn(VIEWS, state.view) ? state.view : "explore";
  chooseFirst();
  for (const tab of tabs) {
    const isShown = tab.dataset.view === view;
    tab.href = address({ view: tab.dataset.view });
    tab.ariaCurrent = isShown ? "page" : null;
    $(tab.dataset.view).hidden = !isShown;
    if (isShown) document.title = `${tab.textContent} · syntaxlab`;
  }
  if (view !== shownView) scrollTo(0, 0);
  if (view !== shownView && view === "browse") checkVersion();
  if (view !== "explore") leaveExplore();
  if (view !== "model") leaveModel();
  shownView = view;
  showChosen();
  prepare();
  if (isReady()) takeInventory();
  VIEWS[view]();
}

async function start() {
  try {
    await loadChoices();
  } catch (error) {
    if (error.isLost) return;
    fill($("preparing"), errorBox(error.message));
  }
  if (!shownView) onChange(show);
  show();
}

for (const tab of tabs) {
  // The state may have been noted since the link was drawn.
  for (const kind of ["pointerdown", "keydown"]) tab.addEventListener(kind, () => (tab.href = address({ view: tab.dataset.view })));
}
$("retry").onclick = async () => {
  await start();
  Job.retry();
  save();
};
// An address from an earlier start has a token that no longer works, but its state does.
addEventListener("paste", event => {
  const earlier = event.clipboardData.getData("text").trim().match(/^http:\/\/(?:127\.0\.0\.1|localhost):\d+\/[\w-]+\/(#\S*)$/);
  if (!earlier || event.target === $("toml")) return;
  event.preventDefault();
  location.hash = earlier[1];
});
start();
