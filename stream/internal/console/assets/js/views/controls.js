// The inputs that set a model's features.
import { h } from "ogive/dom.js";

const collator = new Intl.Collator(undefined, { numeric: true });

/**
 * Returns the element of one control of Explorer, and show(value) to set it.
 * Values are strings. With free, a number can also be typed.
 */
export function controlInput(control, id, { free, disabled }, onChange) {
  const { inputs, show } = (control.kind === "category" ? menu : slider)(control, { id, disabled }, onChange, free);
  return { element: h("div", { class: "control" }, h("label", { for: id, title: control.name }, h("bdi", {}, control.name)), inputs), show };
}

function menu({ stops }, attributes, onChange) {
  const options = stops.toSorted(collator.compare).map((level) => h("option", { value: level }, level));
  const select = h("select", { ...attributes, onchange: () => onChange(select.value) }, options);
  return { inputs: [select], show: (value) => (select.value = value) };
}

function slider({ name, kind, stops }, attributes, onChange, free) {
  const numeric = kind === "number";
  const range = h("input", { ...attributes, type: "range", max: stops.length - 1, oninput: () => onChange(stops[range.value]) });
  const typed = () => reading.value !== "" && onChange(reading.value);
  const reading = numeric && free ? h("input", { type: "number", step: "any", "aria-label": `${name}, exactly`, oninput: typed }) : h("output");
  const show = (value) => {
    range.value = numeric ? d3.minIndex(stops, (stop) => Math.abs(stop - value)) : stops.indexOf(value);
    range.setAttribute("aria-valuetext", value);
    if (reading.value !== value) reading.value = value;
  };
  return { inputs: [reading, range], show };
}
