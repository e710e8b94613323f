// The few elements that every view is made of. Strings only ever become text
// nodes, so nothing that a user named can turn into markup.

/** Makes an element. Attributes named on… are listeners; absent children are left out. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/** Replaces the children of an element, and returns it. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function card({ title, hint, action }, ...body) {
  const heading = h("div", {}, h("h2", {}, title), hint && h("p", {}, hint));
  return h("section", { class: "card" }, h("header", {}, heading, action), body);
}

export const stack = (...children) => h("div", { class: "stack" }, children);
export const columns = (...children) => h("div", { class: "columns" }, children);
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);
export const notice = (text, tone) => h("p", { class: `notice ${tone}`, role: "status" }, text);

/** Says why there is nothing to show, and what to do about it. */
export function empty(title, advice, ...more) {
  return h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, advice), more);
}

/** Shows [label, value] pairs side by side. */
export function figures(pairs, style = "") {
  const figure = ([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value));
  return h("dl", { class: `figures ${style}` }, pairs.filter(Boolean).map(figure));
}

export function table(headings, rows) {
  const line = (tag, cells) => h("tr", {}, cells.map((cell) => h(tag, {}, cell)));
  const body = h("tbody", {}, rows.map((cells) => line("td", cells)));
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, line("th", headings)), body));
}

/** A row of buttons of which one is pressed. */
export function choices(labels, onChoice, first = 0) {
  const press = (chosen) => buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === chosen));
  const buttons = labels.map((label, i) => h("button", { onclick: () => (press(i), onChoice(i)) }, label));
  press(first);
  return h("div", { class: "choices" }, buttons);
}

/** Returns a function that redraws an element from data, unless the data is what it already shows. */
export function redrawing(element, draw) {
  let shown;
  return (...data) => {
    const key = JSON.stringify(data);
    if (key !== shown) fill(element, draw(...data));
    shown = key;
  };
}
