// Predicted quantiles as shaded bands: along a feature, or under the rows that arrived.
// A band is the 5, 25, 50, 75 and 95% quantiles.
import { chart, color, opacity, tip } from "ogive/charts/chart.js";
import { fixed, number, range, resolving, shorten } from "ogive/format.js";

const quantile = (k) => (d) => d.band[k];

/** How a target's quantiles are named. */
export const targetMeasure = (label) => ({
  label,
  keys: [["median", "accent line"], ["central 50%", "accent inner"], ["central 90%", "accent outer"]],
  describe({ band }) {
    const format = resolving(band[4] - band[0]);
    return [`median: ${format(band[2])}`, `90%: ${range(band[0], band[4], format)}`];
  },
});

/** How Kendall's τ is named. Its band, from tauBand, has no inner part. */
export const tauMeasure = {
  label: "Kendall’s τ",
  keys: [["posterior mean", "accent line"], ["95% credible", "accent outer"]],
  describe: ({ band }) => [`τ: ${fixed(band[2])}`, `95%: ${range(band[0], band[4], fixed)}`],
  marks: () => Plot.ruleY([0], { strokeOpacity: 0.5 }),
};
export const tauBand = (tau, low, high) => [low, NaN, tau, NaN, high];

function shaded(mark, data, options) {
  return [
    mark(data, { ...options, y1: quantile(0), y2: quantile(4), fill: color.accent, fillOpacity: opacity.outer }),
    mark(data, { ...options, y1: quantile(1), y2: quantile(3), fill: color.accent, fillOpacity: opacity.inner }),
  ];
}

/** Draws a measure at stops, each {x, band}, along an axis {label, type, format}, and marks the current x. */
export function fanChart(measure, axis, stops, current) {
  const median = { x: "x", y: quantile(2) };
  const marks = axis.type === "band"
    ? [shaded(Plot.barY, stops, { x: "x" }), Plot.tickY(stops, { ...median, stroke: color.accent, strokeWidth: 2 })]
    : [shaded(Plot.areaY, stops, { x: "x" }), Plot.line(stops, { ...median, stroke: color.accent, strokeWidth: 2 })];
  return chart(`${measure.label} along ${axis.label}`, (width) => ({
    ...(axis.type === "band" ? levelAxis(axis, stops, width) : { x: { label: axis.label, type: axis.type } }),
    y: { label: measure.label, nice: true },
    marks: [
      measure.marks?.(),
      marks,
      Plot.ruleX(current == null ? [] : [current], { strokeDasharray: "3 3" }),
      tip(stops, median, (d) => [`${axis.label}: ${axis.format(d.x)}`, ...measure.describe(d)]),
    ],
  }), measure.keys);
}

function levelAxis({ label }, stops, width) {
  const longest = Math.min(12, d3.max(stops, (d) => d.x.length));
  const crowded = (longest + 1) * 7 * stops.length > width - 64;
  const x = { label, type: "band", domain: stops.map((d) => d.x), padding: 0.25, tickFormat: (text) => shorten(text, 12) };
  if (!crowded) return { x };
  return { x: { ...x, tickRotate: -60 }, marginBottom: 34 + 6 * longest, height: 226 + 6 * longest };
}

/** Draws scored rows, each {row, y, band, alert}, on the bands predicted before they were learned. */
export function arrivalsChart(target, rows) {
  const { keys, describe } = targetMeasure(target);
  const outside = (d) => d.y < d.band[0] || d.y > d.band[4];
  const more = [["observed", "dot"], ["outside the 90% band", "warn dot"], rows.some((d) => d.alert) && ["alert", "bad dot"]];
  return chart(`Arriving rows of ${target}`, (width) => {
    const shown = rows.slice(-Math.floor(width / 6));
    const place = (d, i) => i;
    // The first few rows fill the chart from the left, and do not stretch across it.
    const places = Math.max(shown.length, width / 20);
    const ticks = d3.ticks(0, places, width / 130).filter((i) => i in shown);
    return {
      height: 280,
      x: { label: "row", domain: [-0.5, places - 0.5], ticks, tickFormat: (i) => number(shown[i].row) },
      y: { label: target, nice: true },
      marks: [
        shaded(Plot.rectY, shown, { x1: (d, i) => i - 0.42, x2: (d, i) => i + 0.42 }),
        Plot.dot(shown, { x: place, y: "y", r: (d) => (d.alert ? 4 : 2.2), fill: (d) => (d.alert ? color.bad : outside(d) ? color.warn : color.ink) }),
        tip(shown, { x: place, y: "y" }, (d) => [`row ${number(d.row)}: ${number(d.y)}`, ...describe(d)]),
      ],
      r: { type: "identity" },
    };
  }, [...keys.slice(1), ...more]);
}
