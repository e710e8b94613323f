// The frame that every chart is drawn in: it follows its container's width.
import { h, fill } from "ogive/dom.js";
import { shorten } from "ogive/format.js";

export const color = Object.fromEntries(
  ["accent", "second", "ink", "soft", "warn", "bad", "card"].map((name) => [name, `var(--${name})`]),
);
export const opacity = { outer: 0.16, inner: 0.28 };

const leastWidth = 160;
const leastMargin = 46;
const leastSpacing = 76;
const letterWidth = 6.8;

function labelWidth(svg, axis) {
  const labels = svg.querySelectorAll(`[aria-label="${axis}-axis tick label"] text`);
  return letterWidth * (d3.max(labels, (text) => text.textContent.length) ?? 0);
}

/**
 * Returns a figure of the Plot options that describe(width) gives.
 * Keys are the legend, as [text, classes of its swatch].
 */
export function chart(label, describe, keys = []) {
  const canvas = h("div", { class: "chart" });
  let drawnWidth = 0;
  const draw = () => {
    const width = canvas.clientWidth;
    if (width === drawnWidth || width < leastWidth) return;
    drawnWidth = width;
    const frame = { width, height: 230, marginRight: 14, marginTop: 24, marginBottom: 38 };
    const options = describe(width);
    const x = { labelAnchor: "center", labelArrow: "none", tickSize: 4, ...options.x };
    const y = { labelArrow: "none", tickSize: 0, grid: true, ...options.y };
    for (const axis of [x, y]) axis.label &&= shorten(axis.label, Math.floor(width / 8));
    const marks = [options.marks].flat(Infinity).filter(Boolean);
    const plot = (marginLeft, tickSpacing) =>
      Plot.plot({ ...frame, ...options, x: { ...x, tickSpacing }, y, marks, marginLeft, ariaLabel: label });
    let svg = plot(leastMargin, leastSpacing);
    // Plot's margins and spacing are fixed, so long labels take a second try.
    const [across, up] = ["x", "y"].map((axis) => labelWidth(svg, axis));
    if (up > leastMargin || 2 * across > leastSpacing) svg = plot(Math.max(leastMargin, up + 10), Math.max(leastSpacing, 2 * across));
    // Plot's inline style sheet would break the content security policy; console.css has its rules.
    svg.querySelector("style").remove();
    svg.setAttribute("role", "img");
    fill(canvas, svg);
  };
  // Drawing as soon as the figure is in the page keeps the page's height, and so its scroll position.
  queueMicrotask(() => (draw(), new ResizeObserver(draw).observe(canvas)));
  const legend = keys.filter(Boolean).map(([text, classes]) => h("span", {}, h("i", { class: classes }), text));
  return h("figure", {}, canvas, legend.length > 0 && h("figcaption", { class: "legend" }, legend));
}

/** A tooltip for the datum nearest to the pointer along x. lines(d) gives its text. */
export function tip(data, position, lines) {
  return Plot.tip(data, Plot.pointerX({ ...position, title: (d) => lines(d).join("\n"), lineHeight: 1.25, stroke: color.soft, strokeOpacity: 0.4 }));
}
