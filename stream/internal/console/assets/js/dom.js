// The few elements that every view is made of. Strings only ever become text
// nodes, so nothing that a user named can turn into markup.
import { patch } from "ogive/patch.js";

/** Makes an element. Attributes named on… are listeners, style is an object, and absent children are left out. */
export function h(tag, { style = {}, ...attributes } = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = (element.listeners ??= {})[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  return fill(element, ...children);
}

/** Replaces the children of an element, and returns it. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Is fill for children that were made afresh: those that stay the same keep their scroll and focus. */
export const redraw = (element, ...children) => patch(element, [...h("div", {}, children).childNodes]);

/** Returns a function that redraws an element from data, unless the data is what it already shows. */
export function redrawing(element, draw) {
  let shown;
  return (...data) => {
    const key = JSON.stringify(data);
    if (key !== shown) redraw(element, draw(...data));
    shown = key;
  };
}

export function card({ title, hint, action }, ...body) {
  const heading = h("div", {}, h("h2", {}, title), hint && h("p", {}, hint));
  return h("section", { class: "card" }, h("header", {}, heading, action), body);
}

export const stack = (...children) => h("div", { class: "stack" }, children);
export const columns = (...children) => h("div", { class: "columns" }, children);
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);
export const notice = (text, tone) => h("p", { class: `notice ${tone}`, role: "status" }, text);
export const soft = (...text) => h("p", { class: "soft" }, text);

/** A name that, where it must, wraps after a dot or an underscore. */
export const wrapping = (name) => name.split(/(?<=[._])(?=\D)/).map((part, i) => [i > 0 && h("wbr"), part]);

/** Says why there is nothing to show, and what to do about it. */
export function empty(title, advice, ...more) {
  return h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, advice), more);
}

/** Shows [label, value] pairs side by side. */
export function figures(pairs, style = "") {
  const figure = ([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value));
  return h("dl", { class: `figures ${style}` }, pairs.filter(Boolean).map(figure));
}

/** A heading may be a whole th. Keys, if given, let a row keep the focus when it moves. */
export function table(headings, rows, { keys = [], style = "" } = {}) {
  const head = h("tr", {}, headings.map((cell) => (cell.nodeName === "TH" ? cell : h("th", {}, cell))));
  const line = (cells, i) => h("tr", { "data-key": keys[i] }, cells.map((cell) => h("td", {}, cell)));
  return h("div", { class: `scroll ${style}` }, h("table", {}, h("thead", {}, head), h("tbody", {}, rows.map(line))));
}

/** A figure beside a bar. Its ends, and any origin and dot, are shares of the track. */
export function bar(text, { from = 0, to, origin, dot, tone = "accent" }) {
  const at = (share) => `${(100 * share).toFixed(2)}%`;
  return h("div", { class: `bar ${tone}` }, h("span", {}, text), h("div", { "aria-hidden": "true" },
    origin !== undefined && h("u", { style: { left: at(origin) } }),
    h("i", { style: { left: at(Math.min(from, to)), width: at(Math.abs(to - from)) } }),
    dot !== undefined && h("b", { style: { left: at(dot) } })));
}

/** Offers labels, of which one is chosen: as buttons if they are few, and otherwise as a menu. */
export function choices(name, labels, chosen, onChoice) {
  const fewChoices = 6;
  if (labels.length > fewChoices) return menu(name, labels, chosen, onChoice);
  const button = (label, i) => h("button", { "aria-pressed": String(i === chosen), onclick: () => onChoice(i) }, label);
  return labels.length > 1 && h("div", { class: "choices", role: "group", "aria-label": name }, labels.map(button));
}

export function menu(name, labels, chosen, onChoice) {
  return h("select", { "aria-label": name, title: labels[chosen], onchange: ({ target }) => onChoice(target.selectedIndex) },
    labels.map((label, i) => h("option", { selected: i === chosen }, label)));
}

export function searchBox(name, value, onSearch) {
  return h("input", { type: "search", placeholder: name, "aria-label": name, value, oninput: ({ target }) => onSearch(target.value) });
}

/** A summary that opens on body(), which is made when it is first wanted. */
export function disclosure(summary, body) {
  const element = h("details", { ontoggle: () => element.open && redraw(element.lastChild, element.body()) }, h("summary", {}, summary), h("div"));
  const adopt = (next) => {
    patch(element.firstChild, [...next.firstChild.childNodes]);
    element.body = next.body;
    element.ontoggle();
  };
  return Object.assign(element, { body, adopt });
}
