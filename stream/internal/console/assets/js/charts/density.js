// One predicted distribution: a curve for its density, stems for its point masses.
import { chart, color, opacity, tip } from "ogive/charts/chart.js";
import { percent, resolving } from "ogive/format.js";

/** A lattice with more points in view than this is drawn as a curve. */
const mostStems = 45;

/** The points of a law's grid, but for the far tails, which would squeeze the rest. */
function points({ grid, smooth }) {
  const all = grid.y.map((y, i) => ({ y, pdf: (smooth ?? grid.pdf)[i], cdf: grid.cdf[i], mass: grid.mass?.[i] ?? 0 }));
  return all.filter((d, i) => (all[i + 1]?.cdf ?? 1) > 0.001 && (all[i - 2]?.cdf ?? 0) < 0.997);
}

/** Draws a law of Explorer. The reference law, if any, stays behind it, to compare with. */
export function densityChart(target, law, reference, height) {
  const [low, , median, , high] = law.band;
  const shown = points(law);
  const behind = reference ? points(reference) : [];
  const massive = shown.filter((d) => d.mass > 0);
  const lattice = massive.length > shown.length / 2;
  const smooth = lattice ? shown.length > mostStems : shown.some((d) => d.pdf > 0);
  const atoms = lattice && smooth ? [] : massive;
  // The density may be unbounded beside an atom, so a curve passes over them.
  const [curve, shadow] = [shown, behind].map((all) => all.filter((d) => lattice || d.mass === 0));
  const peak = d3.max([...curve, ...shadow], (d) => d.pdf);
  const style = {
    format: resolving((shown.at(-1).y - shown[0].y) / 10),
    inside: (d) => d.y >= low && d.y <= high,
    // Beside a curve, masses have no scale in common with it: its peak then stands for probability 1.
    stem: (d) => (smooth ? d.mass * peak : d.mass),
    labelled: smooth,
  };
  const keys = [
    ["central 90%", smooth ? "accent inner" : "accent dot"],
    smooth && atoms.length > 0 && ["probability of exactly this value", "accent dot"],
    ["median", "dashed"],
    reference && ["at typical values", "outer"],
    smooth && law.smooth && ["smoothed", "none"],
  ];
  return chart(`Distribution of ${target}`, (width) => ({
    height,
    x: { label: target, inset: smooth ? 0 : 24, ...(!smooth && shown.length <= 8 && { ticks: shown.map((d) => d.y), tickFormat: style.format }) },
    y: smooth
      ? { label: "density", ticks: 4, tickFormat: ".3~g" }
      : { label: "probability", ticks: 4, tickFormat: "~%" },
    marks: [
      smooth
        ? Plot.areaY(shadow, { x: "y", y: "pdf", fill: color.soft, fillOpacity: opacity.outer })
        : Plot.ruleX(behind, { x: "y", y: "mass", stroke: color.soft, strokeOpacity: opacity.outer, strokeWidth: 9 }),
      Plot.ruleY([0], { strokeOpacity: 0.4 }),
      Plot.ruleX([median], { strokeDasharray: "3 3" }),
      smooth && curveMarks(target, curve, style),
      atoms.length > 0 && atomMarks(target, atoms, style, width),
    ],
  }), keys);
}

function curveMarks(target, curve, { inside, format }) {
  const position = { x: "y", y: "pdf", curve: "monotone-x" };
  return [
    Plot.areaY(curve, { ...position, fill: color.accent, fillOpacity: opacity.outer }),
    Plot.areaY(curve.filter(inside), { ...position, fill: color.accent, fillOpacity: opacity.inner }),
    Plot.line(curve, { ...position, stroke: color.accent, strokeWidth: 2, ariaDescription: "density" }),
    tip(curve, position, (d) => [`${target} ${format(d.y)}`, `at most this: ${percent(d.cdf)}`, `above: ${percent(1 - d.cdf)}`]),
  ];
}

function atomMarks(target, atoms, { stem, inside, labelled, format }, width) {
  const position = { x: "y", y: stem };
  const r = Math.max(0.8, Math.min(4, width / atoms.length / 3));
  const strength = (d) => (inside(d) ? 1 : 0.4);
  return [
    Plot.ruleX(atoms, { ...position, stroke: color.accent, strokeWidth: Math.min(2, r), strokeOpacity: strength }),
    Plot.dot(atoms, { ...position, r, fill: color.accent, fillOpacity: strength, ariaDescription: "point masses" }),
    labelled
      ? Plot.text(atoms.filter((d) => d.mass >= 0.005), { ...position, text: (d) => percent(d.mass), dy: -12, fill: color.ink })
      : tip(atoms, position, (d) => [`${target} = ${format(d.y)}`, `probability: ${percent(d.mass)}`]),
  ];
}
