// One predicted distribution: a curve for its density, stems for its point masses.
import { chart, color, opacity, tip } from "ogive/charts/chart.js";
import { exact, percent, within } from "ogive/format.js";

/** So many stems can each have a tick, or a label. */
const fewStems = 8;

const pointsOf = (curve) => curve?.y.map((y, i) => ({ y, pdf: curve.pdf[i], cdf: curve.cdf[i] })) ?? [];

/** Draws a law of Explorer. The reference law, if any, stays behind it, to compare with. */
export function densityChart(target, law, reference, height) {
  const { stems = [], band: [low, , median, , high] } = law;
  const [curve, shadow] = [law, reference].map((either) => pointsOf(either?.curve));
  const curved = curve.length + shadow.length > 0;
  const peak = d3.max([...curve, ...shadow], (d) => d.pdf);
  const inside = (d) => d.y >= low && d.y <= high;
  // Masses have no scale in common with a curve, so its peak then stands for probability 1.
  const stem = (d) => (curved ? d.mass * peak : d.mass);
  const keys = [
    ["central 90%", curve.length > 0 ? "accent inner" : "accent dot"],
    curved && stems.length > 0 && ["probability of exactly this value", "accent dot"],
    ["median", "dashed"],
    reference && ["at typical values", "outer"],
    law.curve?.smoothed && ["smoothed", "none"],
  ];
  return chart(`Distribution of ${target}`, (width) => ({
    height,
    x: { label: target, inset: stems.length > 0 ? 24 : 0, ...(!curved && stems.length <= fewStems && { ticks: stems.map((d) => d.y) }) },
    y: { ticks: 4, insetTop: stems.length > 0 ? 18 : 0, ...(curved ? { label: "density", tickFormat: ".3~g" } : { label: "probability", tickFormat: "~%" }) },
    marks: [
      Plot.areaY(shadow, { x: "y", y: "pdf", curve: "monotone-x", fill: color.soft, fillOpacity: opacity.outer }),
      Plot.ruleX(reference?.stems ?? [], { x: "y", y: stem, stroke: color.soft, strokeOpacity: opacity.outer, strokeWidth: 9 }),
      Plot.ruleY([0], { strokeOpacity: 0.4 }),
      Plot.ruleX([median], { strokeDasharray: "3 3" }),
      curve.length > 0 && curveMarks(target, curve, inside),
      stems.length > 0 && stemMarks(target, stems, { stem, inside, curved, width }),
    ],
  }), keys);
}

function curveMarks(target, curve, inside) {
  const position = { x: "y", y: "pdf", curve: "monotone-x" };
  const format = within((curve.at(-1).y - curve[0].y) / 10);
  return [
    Plot.areaY(curve, { ...position, fill: color.accent, fillOpacity: opacity.outer }),
    Plot.areaY(curve.filter(inside), { ...position, fill: color.accent, fillOpacity: opacity.inner }),
    Plot.line(curve, { ...position, stroke: color.accent, strokeWidth: 2, ariaDescription: "density" }),
    tip(curve, position, (d) => [`${target} ${format(d.y)}`, `at most this: ${percent(d.cdf)}`, `above: ${percent(1 - d.cdf)}`]),
  ];
}

function stemMarks(target, stems, { stem, inside, curved, width }) {
  const position = { x: "y", y: stem };
  const r = Math.max(0.8, Math.min(4, width / stems.length / 3));
  const strength = (d) => (inside(d) ? 1 : 0.4);
  const lines = (d) => [`${target} = ${exact(d.y)}`, `probability: ${percent(d.mass)}`];
  const labelled = d3.sort(stems, (d) => -d.mass).slice(0, curved ? fewStems : 1);
  return [
    Plot.ruleX(stems, { ...position, stroke: color.accent, strokeWidth: Math.min(2, r), strokeOpacity: strength }),
    Plot.dot(stems, { ...position, r, fill: color.accent, fillOpacity: strength, title: curved ? (d) => lines(d).join("\n") : undefined, ariaDescription: "point masses" }),
    Plot.text(labelled, { ...position, text: (d) => percent(d.mass), dy: -12, fill: color.ink, stroke: color.card, ariaDescription: "shares" }),
    !curved && tip(stems, position, lines),
  ];
}
