// The ways to write a request: the editor, plain words, examples, and keys to cluster by.

import { inventory } from "./corpora.js";
import { $, debounced, fill, h, onSubmit, refill } from "./dom.js";
import { Editor } from "./editor.js";
import { completions, SNIPPETS, TOKENS } from "./grew.js";
import { errorBox, Job } from "./jobs.js";
import { afresh, chosen, go, note, state } from "./state.js";

let names = { nodes: [], edges: [] };
const editor = new Editor($("request"), TOKENS, (before, isAskedFor) => completions(before, isAskedFor, inventory, names.edges));
const checking = new Job("check_request", "Checking", h("div"));
const wording = new Job("request_for_words", "Looking the words up", $("words-status"));
const namesByRequest = new Map();
let whenSearched;

export const leaveRequest = () => wording.clear();
export const onSearch = listener => (whenSearched = listener);
const draftOf = text => (text === state.request ? null : text);

function check() {
  const request = editor.text;
  $("unsent").hidden = request.trim() === state.request.trim() || !state.request.trim();
  checking.update({ request }, {
    result(found) {
      names = found;
      namesByRequest.set(request, [...found.nodes, ...found.edges]);
      editor.mark(null);
      fill($("request-status"));
      showKeys();
    },
    failure(error) {
      if (error.isLost || request !== editor.text) return;
      editor.mark(error.at);
      // The mark takes the place of the message's excerpt.
      fill($("request-status"), errorBox(error.message.split("\n")[0].replace(/^Request, line/, "Line")));
    },
  });
}

const checkSoon = debounced(500, () => {
  note({ draft: draftOf(editor.text) });
  check();
});

/** Those that use no name that the new request has lost. */
function keysFor(request) {
  const words = text => text.match(/[\p{L}\p{N}_]+\$?/gu) ?? [];
  const lost = (namesByRequest.get(state.request) ?? []).filter(name => !words(request).includes(name));
  return state.key.filter(key => !words(key).some(word => lost.includes(word)));
}

function searchNow(changes = {}) {
  checkSoon.cancel();
  wording.clear();
  note({ draft: null });
  const isSame = editor.text === state.request;
  whenSearched();
  go({ request: editor.text, ...(isSame ? {} : { key: keysFor(editor.text), cell: [], page: 1 }), ...changes });
}

const setKeys = key => searchNow({ key, cell: [], page: 1, value: null });
const addKey = key => state.key.includes(key) || setKeys([...keysFor(editor.text), key]);

function keyIdeas() {
  const { nodes, edges } = names;
  return [
    ...(nodes.length > 1 ? [nodes.slice(0, 3).join("#")] : []),
    ...edges.map(edge => `${edge}.label`),
    ...nodes.slice(0, 3).flatMap(node => [`${node}.lemma`, `${node}.upos`]),
    ...(nodes.length > 1 ? [`length(${nodes[0]},${nodes[1]})`] : []),
    ...(state.corpus.length > 1 ? ["corpus.language"] : []),
  ].filter(key => !state.key.includes(key));
}

function showKeys() {
  const remover = key => h("button.chip.on", { type: "button", "aria-label": `Remove ${key}`, onclick: () => setKeys(state.key.filter(own => own !== key)) }, `${key} ✕`);
  const adder = key => h("button.chip", { type: "button", "aria-label": `Cluster by ${key}`, onclick: () => addKey(key) }, `+ ${key}`);
  const hadFocus = $("key-form").contains(document.activeElement);
  refill($("keys"), state.key.map(remover));
  refill($("key-ideas"), keyIdeas().map(adder));
  if (hadFocus && document.activeElement === document.body) $("key-form").querySelector("button").focus();
}

let shownText = null;

export function showRequest() {
  // A redraw must not take back what has been typed in the last half second.
  const text = state.draft ?? state.request;
  if (text !== shownText && text !== editor.text) {
    checkSoon.cancel();
    editor.text = text;
  }
  shownText = text;
  check();
  showKeys();
}

$("request").addEventListener("input", () => {
  checking.clear();
  checkSoon();
});
// A link that is drawn already does not know of the latest draft.
$("request").addEventListener("blur", () => {
  note({ draft: draftOf(editor.text) });
  shownText = editor.text;
});
$("request").addEventListener("keydown", event => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) searchNow();
});
$("search").onclick = () => searchNow();
onSubmit($("key-form"), () => {
  if ($("key").value.trim()) addKey($("key").value.trim());
  $("key").value = "";
});
onSubmit($("words-form"), () => {
  const words = $("words").value;
  if (/^\s*pattern\s*\{/.test(words)) go(afresh(words));
  else wording.run({ ...chosen(), words }, { result: request => go(afresh(request)) });
});

const menu = $("snippets");
fill(menu.lastElementChild, SNIPPETS.map(([title, request, key]) => {
  const onclick = () => {
    menu.open = false;
    wording.clear();
    menu.firstElementChild.focus();
    go({ ...afresh(request), key });
  };
  return h("button", { onclick }, title, h("code", {}, request));
}));
addEventListener("click", event => (menu.open &&= menu.contains(event.target)));
addEventListener("keydown", event => (menu.open &&= event.key !== "Escape"));
