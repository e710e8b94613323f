// How a model did on rows that it had not learned: bands, calibration and scores over time.
import { arrivalsChart } from "ogive/charts/bands.js";
import { pitChart, trendChart } from "ogive/charts/scores.js";
import { card, choices, columns, empty, figures, h, redrawing, stack } from "ogive/dom.js";
import { count, number, percent } from "ogive/format.js";

/** Returns the view's element, and show(history). The title is that of the chart of rows. */
export function scoresView(title) {
  const [picker, body] = [h("div", { hidden: true }), stack()];
  const draw = redrawing(body, (history, k) => (history.rolling ? cards(title, history, k) : waiting()));
  let history, k = 0;
  const offer = redrawing(picker, (targets) => {
    k = 0;
    picker.hidden = targets.length < 2;
    return choices(targets, (chosen) => draw(history, (k = chosen)));
  });
  const show = (next) => {
    history = next;
    offer(history.rolling?.targets.map(({ target }) => target) ?? []);
    draw(history, k);
  };
  return { element: stack(picker, body), show };
}

function waiting() {
  const advice = "Each new row is scored against the served version before it is learned. Publish some, and they appear here.";
  return h("section", { class: "card" }, empty("No rows have been scored yet", advice));
}

function cards(title, { rows, periods, rolling }, k) {
  const { target, coverage, pit, crps } = rolling.targets[k];
  const arrivals = rows.map(({ row, alert, targets }) => ({ row, alert, y: targets[k].value, band: targets[k].quantiles }));
  const own = (period) => period.scores.targets[k];
  const covered = (level, tone) => ({ name: `central ${100 * level}%`, tone, goal: level, of: (period) => own(period).coverage[level] });
  const trend = (label, series, y) => (periods.length > 1 ? trendChart(label, periods, series, y) : h("p", { class: "soft" }, "A trend needs more rows."));
  const latest = `last ${count(rolling.rows, "row")}`;
  const joint = rolling.targets.length === 2;
  const sampled = rolling.share < 0.995 ? `, a sample of ${percent(rolling.share)}` : "";
  return [
    arrivals.length > 0 && card({ title, hint: "Each bar was predicted before its row was learned." }, arrivalsChart(target, arrivals)),
    columns(
      card({ title: "Calibration", hint: `Where ${count(rolling.rows, "row")} fell in their predictions${sampled}. Flat is right.` },
        pit && pitChart(target, pit, rolling.rows)),
      card({ title: "Coverage", hint: "The share of rows inside each central interval.", action: figures([0.5, 0.9, 0.99].map((level) => [`${100 * level}%`, percent(coverage[level])]), "brief") },
        trend("coverage", [covered(0.9, "accent"), covered(0.5, "second")], { format: percent, tickFormat: ".0%" }))),
    columns(
      card({ title: "CRPS", hint: `The error, in the units of ${target}. Lower is better.`, action: figures([[latest, number(crps)]], "brief") },
        trend("CRPS", [{ name: "CRPS", tone: "accent", of: (period) => own(period).crps }], { zero: true })),
      card({ title: joint ? "Joint log loss" : "Log loss", hint: "Minus the log density, in nats. Lower is better.", action: figures([[latest, number(rolling.nll)]], "brief") },
        trend("log loss", [{ name: "log loss", tone: "accent", of: (period) => period.scores.nll }]))),
  ];
}
