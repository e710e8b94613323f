// The inputs that set a model's features. Values are strings, and "" is unset.
import { h, wrapping } from "ogive/dom.js";

const collator = new Intl.Collator(undefined, { numeric: true });

/**
 * Returns one control of Explorer. The state has its value, and for a part of the time the
 * reading that it has while unset. With free, a value that is not on offer can be typed.
 */
export function controlInput(control, id, { value = "", reading = "", free }, onChange) {
  const { name, kind } = control;
  const typed = (attributes) => h("input", { value, placeholder: "unset", oninput: ({ target }) => onChange(target.value), ...attributes });
  const input = { category: levelInput, time: timeInput }[kind] ?? slider;
  return h("div", { class: `control ${value || reading ? "" : "unset"}`, "data-key": name },
    h("label", { for: id }, h("bdi", {}, wrapping(name))),
    h("button", { class: "clear", "aria-label": `Unset ${name}`, title: "Unset", "aria-disabled": String(!value), onclick: () => value && onChange("") }, "×"),
    input(control, { id, value: value || reading, typed: free && typed, onChange }));
}

function timeInput(_, { id, typed }) {
  return typed({ id, type: "datetime-local", step: 1 });
}

function levelInput({ stops, partial }, { id, value, typed, onChange }) {
  const levels = [...new Set([...stops, value])].filter(Boolean).sort(collator.compare);
  const options = levels.map((level) => h("option", { value: level, selected: level === value }, level));
  if (partial && typed) return [typed({ id, type: "text", list: `${id}-levels`, title: value }), h("datalist", { id: `${id}-levels` }, options)];
  return h("select", { id, title: value, onchange: ({ target }) => onChange(target.value) }, h("option", { value: "" }, "(unset)"), options);
}

function slider({ name, kind, stops, typical }, { id, value, typed, onChange }) {
  const position = (stop) => (kind === "weekday" ? stops.indexOf(stop) : kind === "week" ? Date.parse(stop) : Number(stop));
  const nearest = value ? d3.minIndex(stops, (stop) => Math.abs(position(stop) - position(value))) : typical;
  const slide = ({ target }) => onChange(stops[target.value]);
  return [
    kind === "number" && typed ? typed({ type: "number", step: "any", "aria-label": `${name}, exactly` }) : h("output", {}, value || "unset"),
    // A click on the resting thumb of an unset slider sets it, too.
    h("input", { id, type: "range", max: stops.length - 1, value: nearest, "aria-valuetext": value || "unset", oninput: slide, onclick: value ? null : slide }),
  ];
}
