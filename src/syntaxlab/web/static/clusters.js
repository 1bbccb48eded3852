// The grid of counts, and the plot by language. Cells and points lead to their examples.

import { counted, h, isolated, number, percent } from "./dom.js";
import { address, cellPairs, go, state } from "./state.js";

const FEW = 10;
const WORDINGS = { __undefined__: "(none)", __none__: "(no edge)", __multi__: "(several edges)" };
export const worded = label => (Object.hasOwn(WORDINGS, label) ? WORDINGS[label] : label);

/** The part of the chosen cell that is of the grid's rows, and which the plot keeps to. */
export const chosenRow = () => cellPairs().filter(([key]) => state.key.slice(0, -1).includes(key));

function link(selector, cell, attributes, ...children) {
  const isCurrent = cell.length > 0 && JSON.stringify(cell) === JSON.stringify(state.cell);
  return h(selector, { href: address({ cell, page: 1 }), "aria-current": isCurrent && "true", ...attributes }, children);
}

function count(cell, matches, whole, isShaded) {
  if (!matches) return h("td.number.quiet", {}, "·");
  const share = matches / whole;
  return h("td.number.count", { "--share": isShaded ? share : 0 }, link("a", cell, {}, number(matches), " ", h("small", {}, percent(share))));
}

function gridRow({ labels, total, cells }, grid) {
  const own = labels.flatMap((label, n) => [state.key[n], label]);
  const rest = total - cells.reduce((a, b) => a + b, 0);
  return h("tr", {},
    labels.map(label => h("th", { scope: "row" }, isolated(worded(label)))),
    cells.map((matches, n) => count([...own, state.key.at(-1), grid.columns[n][0]], matches, total, true)),
    grid.column_count > grid.columns.length && h("td.number.quiet", {}, number(rest)),
    count(own, total, grid.total, false),
    !cells.length && h("td.bar", { "--share": total / grid.rows[0].total }, h("div")));
}

function totals({ columns, column_count, total }) {
  const rest = total - columns.reduce((sum, [, matches]) => sum + matches, 0);
  return h("tfoot", {}, h("tr", {},
    h("th", { colspan: state.key.length - 1 }, "All"),
    columns.map(([label, matches]) => count([state.key.at(-1), label], matches, total, false)),
    column_count > columns.length && h("td.number.quiet", {}, number(rest)),
    count([], total, total, false)));
}

export function gridOf(grid) {
  const isCrossed = grid.columns.length > 0;
  const last = state.key.at(-1);
  const others = grid.column_count - grid.columns.length;
  const head = h("tr", {},
    (isCrossed ? state.key.slice(0, -1) : state.key).map(key => h("th", {}, h("code", {}, key))),
    grid.columns.map(([label]) => h("th.number", {}, link("a", [last, label], {}, isolated(worded(label))))),
    others > 0 && h("th.number", {}, `${number(others)} others`),
    h("th.number", {}, isCrossed ? "All" : "Matches"),
    !isCrossed && h("td"));
  const notes = [
    isCrossed && ["Columns are ", h("code", {}, last), ". A shaded cell's percentage is of its row, and the others of all. "],
    grid.row_count > grid.rows.length && `These are the ${number(grid.rows.length)} largest of ${number(grid.row_count)} rows. `,
    grid.row_count > grid.rows.length || others > 0 ? "Export the counts for all." : "A number leads to its examples.",
  ];
  const table = h(isCrossed ? "table" : "table.full", {}, h("thead", {}, head), h("tbody", {}, grid.rows.map(row => gridRow(row, grid))), isCrossed && totals(grid));
  return [h(".scroll", {}, table), h("p.quiet", {}, notes)];
}

function pointRow(point, { at, reach, text, cell, matches, basis }) {
  const track = h("span.track", {},
    reach && h("span.reach", { "--at": reach.low, "--size": reach.high - reach.low }),
    h(point.matches < FEW ? "span.dot.few" : "span.dot", { "--at": at }));
  const parts = [
    h("span", {}, isolated(point.label), " ", h("small.quiet", {}, point.family !== point.label && point.family)),
    track,
    h("span.number", {}, text),
  ];
  const title = `${point.label}: ${number(matches)} ${basis}`;
  return matches ? link("a.point", [...cell, point.key, point.label], { title }, parts) : h(".point", { title }, parts);
}

function shares(points, values) {
  const place = Math.max(0, values.indexOf(state.value));
  const onchange = event => go({ value: values[event.target.selectedIndex] });
  const choice = h("select", { "aria-label": "Value", onchange }, values.map((value, n) => h("option", { selected: n === place }, worded(value))));
  const measured = points.filter(point => point.matches).map(point => {
    const own = point.shares[place];
    const at = own.matches / point.matches;
    const text = [percent(at).replace(/\.0%/, "%"), h("small.quiet", {}, ` of ${number(point.matches)}`)];
    return [point, { at, reach: own, text, cell: [...chosenRow().flat(), state.key.at(-1), values[place]], matches: own.matches, basis: `of ${counted(point.matches, "match", "matches")}` }];
  });
  const row = chosenRow().map(([key, label]) => [", where ", h("code", {}, key), " = ", isolated(worded(label))]);
  const pooled = row.length < state.key.length - 1 ? " The grid's rows are pooled: choose one to keep to it." : "";
  const note = `Lines are 95% Wilson intervals, and a hollow point has under ${FEW} matches.${pooled}`;
  return { title: [h("b", {}, "Share by language"), " of ", h("code", {}, state.key.at(-1)), " = ", choice, row], ticks: ["0%", "50%", "100%"], measured, note };
}

function rates(points) {
  const rate = point => (1000 * point.matches) / point.words;
  const found = points.filter(point => point.matches);
  const highest = Math.max(...found.map(rate));
  const step = 10 ** Math.floor(Math.log10(highest));
  const top = Math.ceil(highest / step) * step;
  const short = value => String(Number(value.toPrecision(3)));
  const measured = found.map(point =>
    [point, { at: rate(point) / top, text: short(rate(point)), cell: [], matches: point.matches, basis: `in ${counted(point.words, "word")}` }]);
  return { title: h("b", {}, "Matches in 1,000 words, by language"), ticks: [0, top / 2, top].map(short), measured, note: "Cluster by a key to plot a share." };
}

export function plotOf({ points, values }) {
  const { title, ticks, measured, note } = values.length ? shares(points, values) : rates(points);
  measured.sort(([, a], [, b]) => b.at - a.at);
  const lacking = points.filter(point => !point.matches).map(point => point.label);
  const axis = h(".axis", {}, h("span"), h("span.track", {}, ticks.map((tick, n) => h("span", { "--at": n / 2 }, tick))));
  return [
    h("p", {}, title),
    h(".scroll", {}, axis, measured.map(([point, measure]) => pointRow(point, measure))),
    h("p.quiet", {}, note, lacking.length > 0 && ` There is no match in ${lacking.join(", ")}.`),
  ];
}
