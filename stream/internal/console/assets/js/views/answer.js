// One slice of Explorer: its distributions, their dependence and their explanation.
import { densityChart } from "ogive/charts/density.js";
import { jointChart } from "ogive/charts/joint.js";
import { tauMatrix } from "ogive/charts/matrix.js";
import { badge, card, columns, figures, h } from "ogive/dom.js";
import { fixed, number, range, tau, within } from "ogive/format.js";
import { explanationTable } from "ogive/views/explanation.js";

const corners = { lower: "both low", upper: "both high", lower_upper: "low with high", upper_lower: "high with low" };

/** Names the laws of a slice. */
export const lawNames = ({ targets }, { laws }) => (laws.length > targets.length ? [...targets, "the portfolio"] : targets);

/** The reference slice, if any, is drawn behind. Of many laws, the chosen one is shown, with picker() to choose it. */
export function answerCards(description, slice, reference, chosen, picker) {
  const names = lawNames(description, slice);
  const law = (k, options) => lawCard(names[k], slice.laws[k], reference?.laws?.[k], slice.uncorrected?.[k], options);
  const why = (k) => slice.laws[k].explanation && card({ title: names.length > 1 ? `Why, for ${names[k]}` : "Why", hint: "Each field’s part in the median, and in the width." },
    explanationTable(slice.laws[k].explanation, slice.laws[k].sd));
  if (names.length === 1) return [law(0, { height: 250 }), why(0)];
  if (slice.joint) return [jointCard(names, slice, reference), columns([0, 1].map((k) => law(k, { height: 190 }))), columns([0, 1].map(why))];
  return [
    law(chosen, { height: 250, action: picker(), hint: chosen === description.targets.length && "The sum of the targets, with the weights in the command below." }),
    why(chosen),
    card({ title: "Kendall’s τ of each pair", hint: "At 1 two targets always move together, and at −1 always apart." }, tauMatrix(description.targets, slice.taus)),
  ];
}

function lawCard(name, law, reference, uncorrected, { height, action, hint }) {
  const { mean, sd, band, error } = law;
  const format = within(sd);
  const text = (of) => `the median is ${format(of[2])}, and the central 90% is ${range(of[0], of[4], format)}`;
  return card({ title: `Distribution of ${name}`, hint, action },
    figures([["Median", format(band[2])], ["Central 90%", range(band[0], band[4], format)], ["Mean", format(mean)], ["SD", number(sd)]]),
    densityChart(name, law, reference, height),
    error > 0 && h("p", { class: "soft small" }, `This is simulated, and its quantiles are good to ±${number(Number(error.toPrecision(2)))}.`),
    uncorrected && h("p", { class: "soft small" }, badge("corrected", "second"), " The live correction applies. ", text(uncorrected) === text(band)
      ? "It does not move these quantiles."
      : `Without it ${text(uncorrected)}.`));
}

function jointCard(targets, { taus: [[mean, low, high]], tails, joint }, reference) {
  const heavy = Object.entries(corners).filter(([corner]) => tails?.[corner] >= 0.005);
  return card({ title: `Joint density of ${targets.join(" and ")}` },
    figures([
      ["Kendall’s τ", tau(mean)],
      ["95% credible", range(low, high, tau)],
      ...heavy.map(([corner, name]) => [`Tail dependence, ${name}`, fixed(tails[corner])]),
    ]),
    jointChart(targets, joint, reference?.joint));
}
