// Where two targets fall together: regions of highest density, and the spots at point masses.
import { chart, color } from "ogive/charts/chart.js";
import { exact, list, number, percent } from "ogive/format.js";

/** So many of the largest spots get a label, if they have this share. */
const labelledSpots = 6;
const leastLabelled = 0.02;

const shape = ({ rings, share }) => ({ type: "Polygon", coordinates: (rings ?? []).map((ring) => [...ring, ring[0]]), share });
const wholePercent = (share) => (100 * share).toFixed(share < 0.01 ? 1 : 0);
const isPoint = ({ from, to }) => from[0] === to[0] && from[1] === to[1];

/** Draws a Joint of Explorer, and behind it the outline of the reference's largest region, if any. */
export function jointChart(targets, { regions = [], spots = [] }, reference) {
  const shown = regions.map(shape);
  const behind = (reference?.regions ?? []).slice(0, 1).map(shape);
  const [points, lines] = [spots.filter(isPoint), spots.filter((spot) => !isPoint(spot))];
  const corners = [...[...shown, ...behind].flatMap((region) => region.coordinates.flat()), ...spots.flatMap(({ from, to }) => [from, to])];
  const axis = (k) => ({ label: targets[k], domain: d3.extent(corners, (corner) => corner[k]), inset: spots.length > 0 ? 26 : 14, grid: true });
  const largest = d3.max(spots, (spot) => spot.share);
  const title = ({ from, to, share }) =>
    [percent(share), ...targets.map((target, k) => `${target}: ${from[k] === to[k] ? exact(from[k]) : `${number(from[k])} to ${number(to[k])}`}`)].join("\n");
  const [x1, y1, x2, y2] = [(d) => d.from[0], (d) => d.from[1], (d) => d.to[0], (d) => d.to[1]];
  const labels = (kind, offset) => Plot.text(spots.slice(0, labelledSpots).filter((spot) => spot.share >= leastLabelled && kind(spot)),
    { x: x2, y: y2, text: (d) => `${wholePercent(d.share)}%`, fill: color.ink, stroke: color.card, ...offset });
  const keys = [
    shown.length > 0 && [`regions holding ${list(regions.map(({ share }) => wholePercent(share)).toReversed())}%`, "accent inner"],
    points.length > 0 && ["exactly these values", "second dot"],
    lines.length > 0 && ["one target at exactly this value", "second line"],
    behind.length > 0 && [`${wholePercent(behind[0].share)}% at typical values`, "dashed"],
  ];
  return chart(`Joint density of ${targets.join(" and ")}`, () => ({
    height: 320,
    projection: null,
    x: axis(0),
    y: axis(1),
    r: { type: "identity" },
    marks: [
      Plot.geo(behind, { stroke: color.soft, strokeDasharray: "3 3" }),
      Plot.geo(shown, { fill: color.accent, fillOpacity: 0.17, stroke: color.accent, strokeOpacity: 0.55, title: (d) => `${wholePercent(d.share)}%`, ariaDescription: "contours" }),
      Plot.link(lines, { x1, y1, x2, y2, stroke: color.second, strokeOpacity: 0.75, strokeWidth: (d) => 1 + 9 * Math.sqrt(d.share), title, ariaDescription: "lines" }),
      Plot.dot(points, { x: x1, y: y1, r: (d) => 13 * Math.sqrt(d.share / largest), fill: color.second, fillOpacity: 0.85, title, ariaDescription: "points" }),
      labels((spot) => spot.from[0] === spot.to[0] && !isPoint(spot), { dy: -10 }),
      labels((spot) => spot.from[0] !== spot.to[0], { dx: 6, textAnchor: "start" }),
      labels(isPoint, { dx: 10, dy: -14, textAnchor: "start" }),
    ],
  }), keys);
}
