// The joint density of a pair, as the regions that hold set shares of its probability.
import { chart, color } from "ogive/charts/chart.js";
import { number } from "ogive/format.js";

const shares = [0.95, 0.8, 0.5, 0.25];
/** Between so few values of a discrete target, contours would show what is not there. */
const fewestValues = 12;

/** The smallest region that holds each share, as GeoJSON. The grid holds nearly all the mass, and may be uneven. */
function regions({ y1, y2, pdf }) {
  const breadth = (values, i) => (values[i + 1] ?? values[i]) - (values[i - 1] ?? values[i]) || 1;
  const cells = d3.cross(d3.range(y2.length), d3.range(y1.length), (j, i) => ({
    density: pdf[i][j],
    mass: pdf[i][j] * breadth(y1, i) * breadth(y2, j),
  }));
  const falling = d3.sort(cells, (cell) => -cell.density);
  const held = d3.cumsum(falling, (cell) => cell.mass);
  // d3 puts the i-th value at i + 0.5.
  const [across, up] = [y1, y2].map((values) => d3.scaleLinear(values.map((_, i) => i + 0.5), values).clamp(true));
  const contours = d3.contours().size([y1.length, y2.length]);
  return shares.map((share) => {
    const level = falling[d3.bisectLeft(held, share * held.at(-1))].density;
    const { type, coordinates } = contours.contour(cells.map((cell) => cell.density), level);
    return { type, coordinates: coordinates.map((polygon) => polygon.map((ring) => ring.map(([i, j]) => [across(i), up(j)]))) };
  });
}

/** Draws a joint grid, and behind it the outline of the reference grid, if any. */
export function jointChart(targets, grid, reference) {
  if (Math.min(grid.y1.length, grid.y2.length) < fewestValues) return cellChart(targets, grid);
  const shown = regions(grid);
  const behind = reference ? regions(reference).slice(0, 1) : [];
  const corners = [shown[0], ...behind].flatMap((region) => region.coordinates.flat(2));
  const axis = (k) => ({ label: targets[k], domain: d3.extent(corners, (corner) => corner[k]), inset: 14, grid: true });
  return chart(`Joint density of ${targets.join(" and ")}`, () => ({
    height: 320,
    projection: null,
    x: axis(0),
    y: axis(1),
    marks: [
      Plot.geo(behind, { stroke: color.soft, strokeDasharray: "3 3" }),
      Plot.geo(shown, { fill: color.accent, fillOpacity: 0.17, stroke: color.accent, strokeOpacity: 0.55, ariaDescription: "contours" }),
    ],
  }), [["regions holding 25, 50, 80 and 95%", "accent inner"], reference && ["95% at typical values", "dashed"]]);
}

function cellChart(targets, { y1, y2, pdf }) {
  const cells = d3.cross(d3.range(y1.length), d3.range(y2.length), (i, j) => ({ x: y1[i], y: y2[j], density: pdf[i][j] }));
  const axis = (k, values) => ({
    label: targets[k], type: "band", padding: 0.03, grid: false,
    ticks: values.filter((_, i) => i % Math.ceil(values.length / 6) === 0), tickFormat: number,
  });
  return chart(`Joint density of ${targets.join(" and ")}`, () => ({
    height: 320,
    x: axis(0, y1),
    y: { ...axis(1, y2), reverse: true },
    opacity: { range: [0, 0.8] },
    marks: [Plot.cell(cells, { x: "x", y: "y", fill: color.accent, fillOpacity: "density" })],
  }), [["stronger is likelier", "accent inner"]]);
}
