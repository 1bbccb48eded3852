// The address holds the whole state, after its #.

const DEFAULTS = {
  view: "explore", corpus: [], sud: false, enhanced: false, unique: false,
  request: "", draft: null, key: [], cell: [], layout: "trees", shuffled: false, seed: 0, page: 1, value: null,
  relation: null,
  model: "openai-community/gpt2", sentences: "", by: "word", probe: "", edits: "",
  study: "",
};
const listeners = [];
export let state = read();

function read() {
  const given = new URLSearchParams(location.hash.slice(1));
  const own = {};
  for (const [name, usual] of Object.entries(DEFAULTS)) {
    if (Array.isArray(usual)) own[name] = given.getAll(name);
    else if (typeof usual === "boolean") own[name] = given.has(name);
    else if (typeof usual === "number") own[name] = Math.max(usual, parseInt(given.get(name), 10) || 0);
    else own[name] = given.get(name) ?? usual;
  }
  return own;
}

export function address(changes = {}) {
  const written = new URLSearchParams();
  for (const [name, value] of Object.entries({ ...state, ...changes })) {
    if (value !== DEFAULTS[name]) [value].flat().forEach(each => written.append(name, each));
  }
  return `#${written}`;
}

/** A step that Back undoes. */
export function go(changes) {
  if (address(changes) !== location.hash) history.pushState(null, "", address(changes));
  changed();
}

/** A change to the present step, which needs nothing redrawn. */
export function note(changes) {
  history.replaceState(null, "", address(changes));
  state = read();
}

export function changed() {
  state = read();
  listeners.forEach(listener => listener());
}

export const onChange = listener => listeners.push(listener);
addEventListener("hashchange", changed);

/** What starts a search afresh. */
export const afresh = request => ({ view: "explore", request, draft: null, key: [], cell: [], page: 1, value: null });

/** `state.cell` has keys and labels in turn. */
export const cellPairs = () => state.cell.flatMap((key, n) => (n % 2 ? [] : [[key, state.cell[n + 1] ?? ""]]));

export function chosen() {
  return { corpora: state.corpus, to: state.sud ? "sud" : null, enhanced: state.enhanced, unique: state.unique };
}

export function search() {
  return { ...chosen(), request: state.request, keys: state.key, cell: Object.fromEntries(cellPairs()), seed: state.seed };
}
