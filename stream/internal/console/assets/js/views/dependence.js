// How a pair of targets depend on each other: τ along the index, β, and the evidence.
import { fanChart, tauBand, tauMeasure } from "ogive/charts/bands.js";
import { betaChart } from "ogive/charts/features.js";
import { badge, card, columns, figures, notice, table } from "ogive/dom.js";
import { capital, fixed, number, range, sentence, shorten } from "ogive/format.js";

function familyName({ family, rotation, nu }) {
  const name = family === "t" ? `t, ν = ${number(nu)}` : capital(family);
  return rotation ? `${name}, turned ${rotation}°` : name;
}

/** Returns the cards of a copula's description. */
export function dependenceCards(copula) {
  const { curve, simplifying, warnings = [] } = copula;
  const varies = copula.calibration === "index";
  return [
    warnings.map((warning) => notice(sentence(warning), "warn")),
    varies && columns(
      card({ title: "τ along the index", hint: "Dependence varies with one weighted sum of the features, β·x." },
        fanChart(tauMeasure, { label: "index β·x", type: "linear", format: number }, curve.map((d) => ({ x: d.index, band: tauBand(d.tau, d.tau_lo, d.tau_hi) })))),
      card({ title: "β", hint: "The weight of each feature in the index." }, betaChart(copula))),
    card({ title: varies ? "The copula" : "The copula is constant", hint: sentence(copula.reason) },
      figures([
        ["Family", familyName(copula)],
        !varies && ["Kendall’s τ", fixed(curve[0].tau)],
        !varies && ["95% credible", range(curve[0].tau_lo, curve[0].tau_hi, fixed)],
        simplifying && ["A constant copula is", `${simplifying.rejected ? "rejected" : "not rejected"} (p = ${number(simplifying.evidence_cvml)})`],
        ["Effective draws", number(Math.round(copula.ess))],
        ["R-hat", fixed(copula.rhat)],
      ])),
    card({ title: "Candidates", hint: "Cross-validated log likelihoods, in nats. Higher is better." },
      table(["Family", "CVML", "CCVML", "Scored by", "τ follows"], copula.candidates.map((c, i) => [
        [familyName(c), " ", i === 0 && badge("served", "good")],
        fixed(c.cvml, 1),
        fixed(c.ccvml, 1),
        c.sampled ? "sampling" : "Laplace",
        c.features ? shorten(c.features.join(", "), 80) : "nothing",
      ]))),
  ];
}
