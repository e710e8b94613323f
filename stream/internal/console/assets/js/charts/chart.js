// The frame that every chart is drawn in: it follows its container's width.
import { shorten, textWidth } from "ogive/charts/labels.js";
import { h, fill } from "ogive/dom.js";
import { exact } from "ogive/format.js";

export const color = Object.fromEntries(
  ["accent", "second", "ink", "soft", "warn", "bad", "card"].map((name) => [name, `var(--${name})`]),
);
export const opacity = { outer: 0.16, inner: 0.28 };

const leastWidth = 160;
const leastMargin = 46;
const leastSpacing = 76;

const labelsOf = (svg, axis, part) => svg.querySelectorAll(`[aria-label="${axis}-axis ${part}"] text`);
const labelWidth = (svg, axis) => d3.max(labelsOf(svg, axis, "tick label"), (text) => textWidth(text.textContent)) ?? 0;

/** Gives a label that may have been cut its whole text as a tooltip. */
function entitle(text, whole) {
  if (text.textContent !== whole) text.append(fill(document.createElementNS(text.namespaceURI, "title"), whole));
}

function plot(label, options, width) {
  const frame = { width, height: 230, marginRight: 18, marginTop: 24, marginBottom: 38 };
  const axisOf = ({ label: name, ...own } = {}, defaults) =>
    ({ labelArrow: "none", ...defaults, ...((own.type ?? "linear") === "linear" && { tickFormat: exact }), ...own, label: name && shorten(name, width - 70) });
  const [x, y] = [axisOf(options.x, { labelAnchor: "center", tickSize: 4 }), axisOf(options.y, { tickSize: 0, grid: true })];
  const marks = [options.marks].flat(Infinity).filter(Boolean);
  const attempt = (marginLeft, tickSpacing) => Plot.plot({ ...frame, ...options, x: { ...x, tickSpacing }, y, marks, marginLeft, ariaLabel: label });
  let svg = attempt(leastMargin, leastSpacing);
  // Plot's margins and spacing are fixed, so long labels take a second try.
  const [across, up] = ["x", "y"].map((axis) => labelWidth(svg, axis));
  if (up + 6 > leastMargin || 2 * across > leastSpacing) svg = attempt(Math.max(leastMargin, up + 10), Math.max(leastSpacing, 2 * across));
  for (const axis of ["x", "y"]) labelsOf(svg, axis, "label").forEach((text) => entitle(text, options[axis].label));
  if (x.type === "band") labelsOf(svg, "x", "tick label").forEach((text, i) => entitle(text, x.domain[i]));
  // Plot's inline style sheet would break the content security policy; console.css has its rules.
  svg.querySelector("style").remove();
  svg.setAttribute("role", "img");
  return svg;
}

/** Draws its label and describe(width) whenever its width changes. */
class ChartElement extends HTMLElement {
  #width = 0;
  #observer = new ResizeObserver(() => this.clientWidth !== this.#width && this.#draw());

  connectedCallback() {
    this.#observer.observe(this);
  }

  disconnectedCallback() {
    this.#observer.disconnect();
  }

  /** Takes on a newer chart in place, so that the page never changes its height in between. */
  adopt({ label, describe }) {
    Object.assign(this, { label, describe });
    this.#draw();
  }

  #draw() {
    this.#width = this.clientWidth;
    if (this.#width >= leastWidth) fill(this, plot(this.label, this.describe(this.#width), this.#width));
  }
}
customElements.define("ogive-chart", ChartElement);

/**
 * Returns a figure of the Plot options that describe(width) gives.
 * Keys are the legend, as [text, classes of its swatch].
 */
export function chart(label, describe, keys = []) {
  const legend = keys.filter(Boolean).map(([text, classes]) => h("span", {}, h("i", { class: classes }), text));
  return h("figure", {},
    Object.assign(h("ogive-chart", { class: "chart" }), { label, describe }),
    legend.length > 0 && h("figcaption", { class: "legend" }, legend));
}

/** A tooltip for the datum nearest to the pointer along x. lines(d) gives its text. */
export function tip(data, position, lines) {
  const title = (d) => lines(d).filter(Boolean).join("\n");
  return Plot.tip(data, Plot.pointerX({ ...position, title, lineHeight: 1.25, lineWidth: 24, stroke: color.soft, strokeOpacity: 0.4 }));
}

/** Marks where drifts were noticed. */
export const driftMarks = (drifts, x) => Plot.ruleX(drifts, { x, stroke: color.warn, strokeWidth: 2, strokeOpacity: 0.7, title: "message", ariaDescription: "drift" });
export const driftKey = (drifts) => drifts.length > 0 && ["drift", "warn upright"];
