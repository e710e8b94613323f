// What a fit chose: cutoffs, starts, learners and the types of its fields.
import { riskChart } from "ogive/charts/scores.js";
import { bar, card, columns, figures, h, table, wrapping } from "ogive/dom.js";
import { capital, count, exact, list, number, percent, range, sentence, some, whole, within } from "ogive/format.js";

/** Returns the cards of a model's description. */
export function fitCards(description) {
  const { targets, density, margins, copula } = description;
  const marginCards = (m) => (m.density ? densityCards(m.target, m.density) : importanceCard(m.target, m.importance));
  return [density ? densityCards(targets[0], density) : [marginsCard(margins, copula), margins.map(marginCards)], entitiesCard(description), fieldsCard(description)];
}

function densityCards(target, { terms, risk, basis, transform, starts, importance, folds, step, atoms, groups, held_out_nll }) {
  const hint = terms === 1 ? "One term is best: the start needs no correction." : "The series ends where more terms stop helping on held-out rows.";
  return [
    importanceCard(target, importance),
    columns(
      card({ title: `The density of ${target}`, hint: "A mixture of starts, each corrected by a series." },
        figures([
          ["Held-out log loss", number(held_out_nll)], ["Folds", whole(folds)], ["Basis", basis], ["Transform", transform],
          step && ["Lattice step", exact(step)],
          atoms && ["Point masses", atoms.length > 4 ? whole(atoms.length) : `at ${atoms.map(exact).join("; ")}`],
          groups && ["Groups", `${whole(groups.count)}, by ${list(groups.fields)}`],
        ]),
        table(["Start", "Weight", "Terms", "Learners"], starts.map((start) => [start.name, percent(start.weight), whole(start.terms), blends(start.learners ?? [])]))),
      risk?.length > 1 && card({ title: `Risk by cutoff, for ${target}`, hint }, riskChart(risk, terms))),
  ];
}

/** The features come in the description's own order. */
function importanceCard(target, importance = []) {
  const tones = { location: "accent", spread: "second", shape: "warn" };
  const aspects = Object.keys(tones).filter((aspect) => importance.some((d) => d[aspect] > 0));
  const movers = importance.filter((d) => d.location + d.spread + d.shape >= 0.001);
  const line = (d) => [wrapping(d.feature), ...aspects.map((aspect) => bar(percent(d[aspect]), { to: d[aspect], tone: tones[aspect] }))];
  return movers.length > 0 && card({ title: `What moves ${target}`, hint: `Each feature’s share in the density’s ${list(aspects)}.` },
    table(["Feature", ...aspects.map(capital)], movers.map(line), { style: "bars" }));
}

function blends(learners) {
  const part = ({ learner, weight }) => `${learner} ${Math.round(100 * weight)}%`;
  return d3.groups(learners.filter(({ weight }) => weight >= 0.005), ({ role }) => role)
    .map(([role, parts]) => h("div", {}, h("span", { class: "soft" }, `${role}: `), parts.map(part).join(", ")));
}

function marginsCard(margins, copula) {
  const kinds = { gp: "Gaussian process (no series, so no cutoff)", series: "series" };
  const compared = Object.keys(margins[0].held_out_nll ?? {});
  return card({ title: "Margins", hint: sentence(copula?.margins_reason) },
    table(["Target", "Margin", ...compared.map((kind) => `Log loss as ${kind}`)],
      margins.map(({ target, kind, held_out_nll }) => [target, kinds[kind], ...compared.map((other) => number(held_out_nll?.[other]))])));
}

function entitiesCard({ key, history }) {
  return (key || history) && card({ title: "Entities and time" }, figures([
    key && [key.inferred ? "Key, as inferred" : "Key", key.fields.join(", ")],
    key && ["Entities", whole(key.entities)],
    history && ["Step", history.step ?? "irregular"],
    history?.seasons && ["Seasons", `${list(history.seasons.map(whole))} steps`],
    history && ["Horizon", count(history.horizon, "step")],
    history && ["History kept", count(history.length, "step")],
    history?.fields && ["Also the past of", some(history.fields, 5)],
  ]));
}

function fieldsCard({ fields, spec, skipped = [] }) {
  const values = ({ range: r, levels = [], level_count }) => (r
    ? `${range(r.lo, r.hi, within(r.hi - r.lo))}, median ${within(r.hi - r.lo)(r.median)}`
    : some(levels, 5, level_count));
  const parts = fields.filter(({ calendar }) => calendar).map(({ name }) => name.slice(spec.time.length + 1));
  const lines = [
    ...fields.filter(({ calendar }) => !calendar).map((field) => [wrapping(field.name), field.type, values(field)]),
    ...(parts.length > 0 ? [[spec.time, "time", `gives ${parts.join(", ")}`]] : []),
    ...skipped.map(({ name, reason }) => [name, "left out", reason]),
  ];
  return lines.length > 0 && card({ title: "Fields", hint: "As the fit typed them. A range holds the central 99%." }, table(["Field", "Type", "Values"], lines));
}
