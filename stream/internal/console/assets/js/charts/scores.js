// Calibration and scores.
import { chart, color, driftKey, driftMarks, opacity, tip } from "ogive/charts/chart.js";
import { number, percent, whole } from "ogive/format.js";

/** More changes of version than this would only crowd a trend. */
const mostVersions = 15;

/** Draws the share of rows in each equal part of their predicted distributions. Chance is that of so many rows. */
export function pitChart(target, shares, rows) {
  const even = 1 / shares.length;
  const noise = 1.96 * Math.sqrt((even * (1 - even)) / Math.max(rows, 1));
  const bins = shares.map((share, i) => ({ from: i * even, to: (i + 1) * even, share }));
  const level = d3.format(".0%");
  return chart(`Calibration of ${target}`, () => ({
    x: { label: "predicted probability of a lower value", tickFormat: level },
    y: { label: "share of rows", tickFormat: "~%", ticks: 4, domain: [0, Math.max(2 * even, ...shares)] },
    marks: [
      Plot.rectY(bins, { x1: "from", x2: "to", y: "share", fill: color.accent, fillOpacity: 0.55, inset: 1 }),
      Plot.rect([0], { x1: 0, x2: 1, y1: Math.max(0, even - noise), y2: even + noise, fill: color.soft, fillOpacity: opacity.outer }),
      Plot.ruleY([even], { strokeDasharray: "3 3", stroke: color.ink }),
      tip(bins, { x: (d) => (d.from + d.to) / 2, y: "share" }, (d) => [`${level(d.from)} to ${level(d.to)}: ${percent(d.share)} of rows`]),
    ],
  }), [["calibrated", "dashed"], ["95% range of chance", "outer"]]);
}

/** Draws series, each {name, tone, of(period), goal}, along scored periods, and marks the drifts. */
export function trendChart(label, periods, drifts, series, { format = number, ...y } = {}) {
  const line = ({ tone, of, goal }) => [
    goal && Plot.ruleY([goal], { stroke: color[tone], strokeDasharray: "3 3" }),
    Plot.line(periods, { x: "row", y: of, stroke: color[tone], strokeWidth: 1.75, marker: periods.length < 30 ? "dot" : undefined }),
  ];
  const lines = (d) => [
    `up to row ${whole(d.row)}${d.version ? `, version ${d.version}` : ""}`,
    ...series.map(({ name, of }) => `${name}: ${format(of(d))}`),
  ];
  const changes = periods.filter((d, i) => i > 0 && d.version !== periods[i - 1].version);
  const marked = changes.length <= mostVersions ? changes : [];
  const keys = [...(series.length > 1 ? series.map(({ name, tone }) => [name, `${tone} line`]) : []), marked.length > 0 && ["new version", "dot"], driftKey(drifts)];
  return chart(`${label} over time`, () => ({
    x: { label: "row", tickFormat: whole },
    y: { label, nice: true, ticks: 5, ...y },
    marks: [
      series.map(line),
      Plot.dot(marked, { x: "row", frameAnchor: "bottom", r: 3, fill: color.soft }),
      driftMarks(drifts, "row"),
      tip(periods, { x: "row", y: series[0].of }, lines),
    ],
  }), keys);
}

/** Draws the held-out risk of each cutoff from 1, and marks the chosen one. */
export function riskChart(risk, terms) {
  const cutoffs = risk.map((value, i) => ({ terms: i + 1, value }));
  const [least, most] = d3.extent(risk);
  const room = Math.max((most - least) / 20, 0.001);
  const position = { x: "terms", y: "value" };
  return chart("Risk by cutoff", (width) => ({
    x: { label: "terms in the series", inset: 8, ticks: d3.ticks(1, risk.length, width / 70).filter(Number.isInteger), tickFormat: "d" },
    y: { label: "held-out risk", nice: true, ticks: 5, domain: [least - room, most + room] },
    marks: [
      Plot.line(cutoffs, { ...position, stroke: color.accent, strokeWidth: 2 }),
      Plot.dot(cutoffs.slice(terms - 1, terms), { ...position, r: 5, fill: color.warn, stroke: color.card }),
      tip(cutoffs, position, (d) => [`cutoff ${d.terms}: ${d.value.toPrecision(5)}`]),
    ],
  }), [["chosen", "warn dot"]]);
}
