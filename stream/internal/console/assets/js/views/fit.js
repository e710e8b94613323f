// What a fit chose: cutoffs, starts, learners and the types of its fields.
import { importanceChart } from "ogive/charts/features.js";
import { riskChart } from "ogive/charts/scores.js";
import { card, columns, figures, h, table } from "ogive/dom.js";
import { count, number, percent, range, sentence, shorten } from "ogive/format.js";

/** Returns the cards of a model's description. */
export function fitCards(description) {
  const { targets, density, margins, copula } = description;
  if (density) return [densityCards(targets[0], density), fieldsCard(description)];
  return [marginsCard(margins, copula), margins.map((m) => m.density && densityCards(m.target, m.density)), fieldsCard(description)];
}

function densityCards(target, { terms, risk, basis, transform, starts, importance, folds, step, atoms, held_out_nll }) {
  const matters = importance?.some((d) => d.location + d.spread + d.shape > 0);
  const hint = terms === 1 ? "One term is best: the start needs no correction." : "The series ends where more terms stop helping on held-out rows.";
  return [
    columns(
      card({ title: `Risk by cutoff, for ${target}`, hint }, riskChart(risk, terms)),
      matters && card({ title: `What moves ${target}`, hint: "Each feature’s share in the density’s location, spread and shape." }, importanceChart(importance))),
    card({ title: `The density of ${target}`, hint: "A mixture of starts, each corrected by a series." },
      figures([
        ["Held-out log loss", number(held_out_nll)], ["Folds", number(folds)], ["Basis", basis], ["Transform", transform],
        step && ["Lattice step", number(step)],
        atoms && ["Point masses", atoms.length > 4 ? number(atoms.length) : `at ${atoms.map(number).join("; ")}`],
      ]),
      table(["Start", "Weight", "Terms", "Learners"], starts.map((start) => [start.name, percent(start.weight), number(start.terms), blends(start.learners ?? [])]))),
  ];
}

function blends(learners) {
  const part = ({ learner, weight }) => `${learner} ${Math.round(100 * weight)}%`;
  return d3.groups(learners.filter(({ weight }) => weight >= 0.005), ({ role }) => role)
    .map(([role, parts]) => h("div", {}, h("span", { class: "soft" }, `${role}: `), parts.map(part).join(", ")));
}

function marginsCard(margins, { margins_reason }) {
  const kinds = { gp: "Gaussian process (no series, so no cutoff)", series: "series" };
  const compared = Object.keys(margins[0].held_out_nll ?? {});
  return card({ title: "Margins", hint: sentence(margins_reason) },
    table(["Target", "Margin", ...compared.map((kind) => `Log loss as ${kind}`)],
      margins.map(({ target, kind, held_out_nll }) => [target, kinds[kind], ...compared.map((other) => number(held_out_nll?.[other]))])));
}

function fieldsCard({ fields, spec, skipped = [] }) {
  const values = ({ range: r, levels, level_count }) => (r
    ? `${range(r.lo, r.hi)}, median ${number(r.median)}`
    : `${count(level_count, "level")}: ${shorten(levels.join(", "), 70)}`);
  const parts = fields.filter(({ calendar }) => calendar).map(({ name }) => name.slice(spec.time.length + 1));
  const lines = [
    ...fields.filter(({ calendar }) => !calendar).map((field) => [field.name, field.type, values(field)]),
    ...(parts.length > 0 ? [[spec.time, "time", `gives ${parts.join(", ")}`]] : []),
    ...skipped.map(({ name, reason }) => [name, "left out", reason]),
  ];
  return lines.length > 0 && card({ title: "Fields", hint: "As the fit typed them. A range holds the central 99%." }, table(["Field", "Type", "Values"], lines));
}
