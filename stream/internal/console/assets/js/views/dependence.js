// How targets depend on each other: in words, along the index, and the evidence.
import { fanChart, tauBand, tauMeasure } from "ogive/charts/bands.js";
import { tauMatrix } from "ogive/charts/matrix.js";
import { badge, bar, card, columns, disclosure, figures, h, notice, stack, table, wrapping } from "ogive/dom.js";
import { capital, fixed, list, number, range, sentence, some, tau, whole } from "ogive/format.js";

function familyName({ family, rotation, nu }) {
  const name = family === "t" ? `t, ν = ${number(nu)}` : capital(family);
  return rotation ? `${name}, turned ${rotation}°` : name;
}

const warningsOf = ({ warnings = [] }) => warnings.map((warning) => notice(sentence(warning), "warn"));

/** Returns the cards of a description with several targets. */
export const dependenceCards = ({ targets, copula, vine }) => (vine ? vineCards(targets, vine) : copulaCards(copula));

function copulaCards(copula) {
  const { curve, simplifying } = copula;
  const varies = copula.calibration === "index";
  return [
    warningsOf(copula),
    card({ title: varies ? "The copula" : "The copula is constant", hint: `${varies ? "τ varies with the features" : "τ is the same at every row"}: ${copula.reason}.` },
      h("p", { class: "lead" }, copula.summary),
      figures([
        ["Family", familyName(copula)],
        !varies && ["Kendall’s τ", tau(curve[0].tau)],
        !varies && ["95% credible", range(curve[0].tau_lo, curve[0].tau_hi, tau)],
        simplifying && ["A constant copula is", `${simplifying.rejected ? "rejected" : "not rejected"} (p = ${fixed(simplifying.evidence_cvml, 3)})`],
        copula.draws > 0 && ["Effective draws", whole(copula.ess)],
        copula.draws > 0 && ["R-hat", fixed(copula.rhat, 3)],
      ])),
    varies && columns(
      card({ title: "τ along the index", hint: "Dependence varies with one weighted sum of the features, β·x." },
        fanChart(tauMeasure, { label: "index β·x", type: "linear", format: number }, curve.map((d) => ({ x: d.index, band: tauBand(d.tau, d.tau_lo, d.tau_hi) })))),
      card({ title: "What drives τ", hint: "Each feature’s weight β in the index, with all scaled to variance 1." }, betaTable(copula.standard_beta ?? []))),
    copula.candidates?.length > 0 && card({ title: "Candidates", hint: "Cross-validated log likelihoods, in nats. They are ranked by CVML less the penalty." },
      h("p", { class: "lead" }, copula.choice),
      table(["Family", "CVML", "Penalty", "CCVML", "Scored by", "τ follows"], copula.candidates.map((c, i) => [
        [familyName(c), " ", i === 0 && badge("served", "good")],
        fixed(c.cvml, 1),
        fixed(c.penalty, 1),
        fixed(c.ccvml, 1),
        c.sampled ? "sampling" : "Laplace",
        c.features ? some(c.features, 5) : "nothing",
      ]))),
  ];
}

function betaTable(loadings) {
  const place = d3.scaleLinear([-1, 1], [0, 1]).clamp(true);
  return table(["Feature", "β", "95% credible"], loadings.map(({ feature, beta, lo, hi }) => [
    wrapping(feature),
    bar(fixed(beta, 3), { from: place(lo), to: place(hi), origin: place(0), dot: place(beta) }),
    range(lo, hi, (value) => fixed(value, 3)),
  ]), { style: "bars" });
}

function vineCards(targets, vine) {
  const edgeLine = ({ targets: pair, given, copula }) => h("li", {},
    disclosure([h("b", {}, list(pair)), given && ` given ${list(given)}`, h("span", { class: "soft" }, ` · ${familyName(copula)} · CVML ${fixed(copula.cvml, 1)}`)],
      () => stack(copulaCards(copula))));
  return [
    warningsOf(vine),
    card({ title: "Kendall’s τ of each pair", hint: "At a typical row." },
      h("p", { class: "lead" }, vine.summary),
      tauMatrix(targets, vine.pairs.map((pair) => [pair.tau, pair.tau_lo, pair.tau_hi]))),
    vine.edges?.length > 0 && card({ title: "The vine", hint: "The pairs that the model joins, tree by tree. Choose one to see its copula." },
      h("ol", { class: "edges" }, vine.edges.map(edgeLine))),
  ];
}
