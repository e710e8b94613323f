// How a model did on rows that it had not learned: bands, calibration and scores over time.
import { arrivalsChart, arrivalsOf } from "ogive/charts/bands.js";
import { pitChart, trendChart } from "ogive/charts/scores.js";
import { card, choices, columns, empty, figures, h, redrawing, soft, stack } from "ogive/dom.js";
import { count, number, percent } from "ogive/format.js";

/** Returns the view's element, and show(history). The title is that of the chart of rows. */
export function scoresView(title) {
  const element = stack();
  let history, target;
  const draw = redrawing(element, () => {
    if (!history.rolling) return waiting();
    const targets = history.rolling.targets.map((scores) => scores.target);
    const k = Math.max(0, targets.indexOf(target));
    return [choices("Target", targets, k, (chosen) => draw(history, (target = targets[chosen]))), cards(title, history, k)];
  });
  return { element, show: (next) => draw((history = next), target) };
}

function waiting() {
  const advice = "Each new row is scored against the served version before it is learned. Publish some, and they appear here.";
  return h("section", { class: "card" }, empty("No rows have been scored yet", advice));
}

function cards(title, { rows, periods, drifts = [], rolling, effective = rolling.rows }, k) {
  const { target, coverage, pit, crps } = rolling.targets[k];
  const arrivals = arrivalsOf(rows ?? [], k);
  const ownDrifts = drifts.filter((drift) => !drift.target || drift.target === target);
  const own = (period) => period.scores.targets[k];
  const covered = (level, tone) => ({ name: `central ${100 * level}%`, tone, goal: level, of: (period) => own(period).coverage[level] });
  const trend = (label, series, y) => (periods?.length > 1 ? trendChart(label, periods, ownDrifts, series, y) : soft("A trend needs more rows."));
  const latest = `last ${count(rolling.rows, "row")}`;
  const joint = rolling.targets.length > 1;
  const sampled = rolling.share < 0.995 ? `, a sample of ${percent(rolling.share)}` : "";
  return [
    arrivals.length > 0 && card({ title, hint: "Each bar was predicted before its row was learned." }, arrivalsChart(target, arrivals, ownDrifts)),
    columns(
      card({ title: "Calibration", hint: `Where ${count(rolling.rows, "row")} fell in their predictions${sampled}. Flat is right.` },
        pit && pitChart(target, pit, effective)),
      card({ title: "Coverage", hint: "The share of rows inside each central interval.", action: figures([0.5, 0.9, 0.99].map((level) => [`${100 * level}%`, percent(coverage[level])]), "brief") },
        trend("coverage", [covered(0.9, "accent"), covered(0.5, "second")], { format: percent, tickFormat: "~%" }))),
    columns(
      card({ title: "CRPS", hint: `The error, in the units of ${target}. Lower is better.`, action: figures([[latest, number(crps)]], "brief") },
        trend("CRPS", [{ name: "CRPS", tone: "accent", of: (period) => own(period).crps }], { zero: true })),
      card({ title: joint ? "Joint log loss" : "Log loss", hint: "Minus the log density, in nats. Lower is better.", action: figures([[latest, number(rolling.nll)]], "brief") },
        trend("log loss", [{ name: "log loss", tone: "accent", of: (period) => period.scores.nll }]))),
  ];
}
