// Elements are built from text nodes, so that what a corpus says is never read as HTML.

export const $ = id => document.getElementById(id);

/** `h("a.link", {href, onclick, "--share": 0.5}, children…)`. What is null or false is left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(child => child || child === 0));
  return element;
}

/** Redraw, and keep the keyboard's place among the links and buttons. */
export function refill(element, ...children) {
  const controls = () => [...element.querySelectorAll("a, button, input, select")];
  const place = controls().indexOf(document.activeElement);
  const scrolled = element.querySelector(".scroll")?.scrollTop ?? 0;
  fill(element, ...children);
  element.querySelector(".scroll")?.scrollTo(0, scrolled);
  if (place >= 0) controls()[place]?.focus({ preventScroll: true });
}

/** A tree that the server drew, and whose text it escaped. */
export function drawn(svg, isLeftward) {
  const box = h(".wide.tree", { dir: direction(isLeftward) });
  box.innerHTML = svg;
  return box;
}

export const direction = isLeftward => (isLeftward ? "rtl" : "ltr");
export const isolated = text => h("bdi", {}, text);
export const number = value => value.toLocaleString("en");
export const counted = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const empty = (...children) => h(".empty", {}, children);

/** Never 0% or 100% unless it is so. */
export function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share < 1 && share >= 0.9995) return ">99.9%";
  return `${(100 * share).toFixed(1)}%`;
}

export function onSubmit(form, act) {
  form.addEventListener("submit", event => {
    event.preventDefault();
    act();
  });
}

export function debounced(milliseconds, act) {
  let timer;
  const later = () => {
    clearTimeout(timer);
    timer = setTimeout(act, milliseconds);
  };
  later.cancel = () => clearTimeout(timer);
  return later;
}
