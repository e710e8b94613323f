// Predicted quantiles as shaded bands: along a feature, or under the rows that arrived.
// A band is the 5, 25, 50, 75 and 95% quantiles.
import { chart, color, driftKey, driftMarks, opacity, tip } from "ogive/charts/chart.js";
import { distinctLabels, textWidth } from "ogive/charts/labels.js";
import { deviationOf, keyText, range, tau, whole, within } from "ogive/format.js";

const quantile = (k) => (d) => d.band[k];

/** How a target's quantiles are named. */
export const targetMeasure = (label) => ({
  label,
  keys: [["median", "accent line"], ["central 50%", "accent inner"], ["central 90%", "accent outer"]],
  describe({ band }) {
    const format = within(deviationOf(band));
    return [`median: ${format(band[2])}`, `90%: ${range(band[0], band[4], format)}`];
  },
});

/** How Kendall's τ is named. Its band, from tauBand, has no inner part. */
export const tauMeasure = {
  label: "Kendall’s τ",
  keys: [["posterior mean", "accent line"], ["95% credible", "accent outer"]],
  describe: ({ band }) => [`τ: ${tau(band[2])}`, `95%: ${range(band[0], band[4], tau)}`],
  marks: () => Plot.ruleY([0], { strokeOpacity: 0.5 }),
};
export const tauBand = (mean, low, high) => [low, NaN, mean, NaN, high];

export function shaded(mark, data, options) {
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
  const [room, mostSlanted] = [(width - 64) / stops.length - 8, 110];
  const levels = stops.map((d) => d.x);
  const longest = d3.max(levels, textWidth);
  const slanted = longest > room && room < mostSlanted;
  const labels = distinctLabels(levels, slanted ? mostSlanted : room);
  const x = { label, type: "band", domain: levels, padding: 0.25, tickFormat: (level) => labels.get(level) };
  if (!slanted) return { x };
  const depth = 0.87 * Math.min(longest, mostSlanted);
  return { x: { ...x, tickRotate: -60 }, marginBottom: 38 + depth, height: 230 + depth };
}

/** Takes target k from the scored rows that have it. */
export function arrivalsOf(rows, k) {
  return rows.filter(({ targets }) => !targets[k].missing).map(({ row, key, alert, targets }) => ({ row, key, alert, y: targets[k].value, band: targets[k].quantiles }));
}

/** Draws arrivals on the bands predicted before they were learned: the latest that fit, and every alerted one. */
export function arrivalsChart(target, rows, drifts = []) {
  const { keys, describe } = targetMeasure(target);
  const outside = (d) => d.y < d.band[0] || d.y > d.band[4];
  const recent = drifts.filter(({ row }) => row >= rows[0].row);
  const more = [["observed", "dot"], ["outside the 90% band", "warn dot"], rows.some((d) => d.alert) && ["alert", "bad dot"], driftKey(recent)];
  return chart(`Arriving rows of ${target}`, (width) => {
    const shown = rows.filter((d, i) => d.alert || i >= rows.length - width / 6);
    const place = (d, i) => i;
    const placeOfDrift = ({ row }) => d3.bisector((d) => d.row).left(shown, row) - 0.5;
    // The first few rows fill the chart from the left, and do not stretch across it.
    const places = Math.max(shown.length, width / 20);
    const ticks = d3.ticks(0, places, width / 130).filter((i) => i in shown);
    return {
      height: 280,
      x: { label: "row", domain: [-0.5, places - 0.5], ticks, tickFormat: (i) => whole(shown[i].row) },
      y: { label: target, nice: true },
      marks: [
        shaded(Plot.rectY, shown, { x1: (d, i) => i - 0.42, x2: (d, i) => i + 0.42 }),
        driftMarks(recent, placeOfDrift),
        Plot.dot(shown, { x: place, y: "y", r: (d) => (d.alert ? 4 : 2.2), fill: (d) => (d.alert ? color.bad : outside(d) ? color.warn : color.ink), ariaDescription: "rows" }),
        tip(shown, { x: place, y: "y" }, (d) => [`row ${whole(d.row)}: ${within(deviationOf(d.band))(d.y)}`, keyText(d.key), ...describe(d)]),
      ],
      r: { type: "identity" },
    };
  }, [...keys.slice(1), ...more]);
}

/** Draws one value beside the band that was predicted for it. */
export function rowChart(target, value, band) {
  const part = (low, high, fillOpacity) => Plot.barX([band], { x1: () => band[low], x2: () => band[high], fill: color.accent, fillOpacity });
  return chart(`The row’s ${target} and its band`, () => ({
    height: 76,
    marginTop: 4,
    x: { label: target, inset: 12, nice: true },
    y: { axis: null },
    marks: [
      part(0, 4, opacity.outer),
      part(1, 3, opacity.inner),
      Plot.tickX([band[2]], { stroke: color.accent, strokeWidth: 2 }),
      Plot.dotX([value], { r: 5, fill: color.bad }),
    ],
  }), [...targetMeasure(target).keys, ["observed", "bad dot"]]);
}
