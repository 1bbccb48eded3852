// Editing a study's file. Each pause saves it, unless another editor has changed it meanwhile.

import { $, debounced, fill, h } from "./dom.js";
import { Editor } from "./editor.js";
import { ask, errorBox, Job, warningBoxes } from "./jobs.js";
import { go, note } from "./state.js";

const TOKENS = /(?<comment>#.*)|(?<string>'{3}[^]*?'{3}|"{3}[^]*?"{3}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')|(?<keyword>^\s*\[.*\]\s*$)|(?<label>^\s*[\w.-]+(?=[ ."=]))/gm;
const editor = new Editor($("toml"), TOKENS);
const checking = new Job("check_study", "Checking", $("check-status"), $("preview"));
/** As it last was on disk. */
let saved = null;
let queue = Promise.resolve();

const isDirty = () => saved !== null && editor.text !== saved.text;
export const isSaved = () => saved !== null && !isDirty() && $("conflict").hidden;

/** One at a time, since each needs the version that the last one gave. */
function inTurn(act) {
  queue = queue.then(act).catch(error => {
    fill($("saved"), isDirty() && "Not saved");
    if (!error.isLost) fill($("study-status"), errorBox(error.message));
  });
  return queue;
}

const previewLine = line => h(line.startsWith(" ") ? "p.detail" : "p", { dir: "ltr" }, line.trim());

function check() {
  const { text } = saved;
  checking.run({ file: saved.file }, {
    result: preview => fill($("preview"), preview.split("\n").map(previewLine)),
    failure(error) {
      fill($("preview"));
      if (error.at?.source.endsWith(".toml") && text === editor.text) editor.mark(error.at);
    },
  });
}

function take(file) {
  saved = file;
  $("study").hidden = $("study-panes").hidden = !file;
  $("conflict").hidden = true;
  fill($("study-status"));
  if (!file) return checking.clear();
  editor.text = file.text;
  fill($("study-name"), file.file);
  fill($("saved"), "Saved");
  check();
}

async function write() {
  if (!isDirty()) return saved && fill($("saved"), "Saved");
  const answer = await ask("save_study", { file: saved.file, text: editor.text, version: saved.version });
  $("conflict").hidden = !answer.is_conflict;
  if (answer.is_conflict) return fill($("saved"), "Not saved");
  saved = answer;
  fill($("study-status"));
  if (!isDirty()) fill($("saved"), "Saved");
  check();
}

export const save = () => inTurn(write);

/** The file on the screen. */
export const openFile = () => saved?.file ?? "";

/** From now on the editor's text belongs to a new file. */
async function moveToCopy() {
  saved = await ask("save_study", { file: saved.file, text: editor.text, version: null });
  await write();
  return saved.file;
}

/** With no name, closes the file. Changes that cannot be saved in it go to a new one. */
export const openStudy = file => inTurn(async () => {
  if (file === openFile()) return;
  $("toml").readOnly = true;
  try {
    await write().catch(() => null);
    const copy = isDirty() && (await moveToCopy());
    take(null);
    if (file) take(await ask("read_study", { file }));
    if (copy) fill($("study-status"), warningBoxes([`Your changes could not be saved in their file, and are in ${copy}.`]));
  } finally {
    $("toml").readOnly = false;
    if (saved) note({ study: saved.file });
  }
});

/** Shows what another editor has saved. */
export const refresh = () => inTurn(async () => {
  if (!saved || isDirty()) return;
  const now = await ask("read_study", { file: saved.file });
  $("study-status").querySelector(".error")?.remove();
  if (now.version !== saved.version && !isDirty()) take(now);
});

const saveSoon = debounced(600, save);
$("toml").addEventListener("input", () => {
  fill($("saved"), "Editing…");
  saveSoon();
});
$("take-theirs").onclick = () => inTurn(async () => take(await ask("read_study", { file: saved.file })));
$("keep-both").onclick = () => inTurn(async () => {
  const file = await moveToCopy();
  $("conflict").hidden = true;
  fill($("study-name"), file);
  check();
  go({ study: file });
});
addEventListener("beforeunload", event => {
  if (isDirty()) event.preventDefault();
});
