// Charts with a line for each feature.
import { chart, color } from "ogive/charts/chart.js";
import { shorten } from "ogive/format.js";

const mostLines = 16;

function byFeature(label, lines, x, marks, keys) {
  const shown = lines.slice(0, mostLines);
  const more = lines.length > mostLines && [`and ${lines.length - mostLines} smaller`, "none"];
  return chart(label, (width) => {
    const letters = Math.floor(width / 18);
    return {
      height: Math.max(230, 46 + 20 * shown.length),
      marginTop: 6,
      x: { ...x, grid: true },
      y: { label: null, grid: false, type: "band", padding: Math.max(0.35, 1 - shown.length / 6), domain: shown.map((d) => d.name), tickFormat: (name) => shorten(name, letters) },
      marks: marks(shown),
    };
  }, [...keys, more]);
}

/** Draws each feature's share in the location, spread and shape of a density. */
export function importanceChart(importance) {
  const tones = { location: "accent", spread: "second", shape: "warn" };
  const aspects = Object.keys(tones).filter((aspect) => importance.some((d) => d[aspect] > 0));
  const bars = (shown) => Plot.barX(d3.cross(shown, aspects), {
    y: ([d]) => d.name,
    x: ([d, aspect]) => d[aspect] / aspects.length,
    fill: ([, aspect]) => color[tones[aspect]],
    fillOpacity: 0.8,
  });
  const lines = d3.sort(importance.map((d) => ({ ...d, name: d.feature })), (d) => -d3.sum(aspects, (aspect) => d[aspect]));
  const keys = aspects.map((aspect) => [aspect, tones[aspect]]);
  return byFeature("Importance of the features", lines, { label: "share", tickFormat: "~%" }, bars, keys);
}

/** Draws the entries of a copula's β, with their intervals. */
export function betaChart({ beta, beta_lo, beta_hi }) {
  const entries = Object.entries(beta).map(([name, value]) => ({ name, value, low: beta_lo[name], high: beta_hi[name] }));
  const used = entries.filter((d) => d.value !== 0);
  const unused = used.length < entries.length && [`${entries.length - used.length} more are 0`, "none"];
  return byFeature("Direction of the index", d3.sort(used, (d) => -Math.abs(d.value)), { label: "β, in raw units", nice: true, inset: 6 }, (shown) => [
    Plot.ruleX([0], { strokeOpacity: 0.5 }),
    Plot.ruleY(shown, { y: "name", x1: "low", x2: "high", stroke: color.accent, strokeOpacity: 0.4, strokeWidth: 6, strokeLinecap: "round" }),
    Plot.dot(shown, { y: "name", x: "value", r: 4, fill: color.accent }),
  ], [["estimate", "accent dot"], ["95% credible", "accent inner"], unused]);
}
