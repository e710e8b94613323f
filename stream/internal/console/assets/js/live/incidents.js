// A model's open incidents. Each opens on its row, the band around it and its explanation.
import { address, unprefixed } from "ogive/address.js";
import { arrivalsChart, arrivalsOf, rowChart } from "ogive/charts/bands.js";
import { badge, card, disclosure, empty, figures, h, redrawing, soft, stack } from "ogive/dom.js";
import { count, deviationOf, keyText, moment, number, range, whole, within } from "ogive/format.js";
import { explanationTable } from "ogive/views/explanation.js";

export function incidentsView(model, ask) {
  const element = stack();
  let key = [], arrived = false;
  const link = (tab, pairs, text) => h("a", { href: address(`/${model}/${tab}`, pairs) }, text);

  const draw = redrawing(element, ({ open, list = [] }, history, only) => {
    const action = h("p", { class: "links" }, only && link("incidents", [], "All open incidents"), link("activity", [["kind", "alert"]], "Past incidents"));
    if (list.length === 0) return card({ title: "Incidents", action }, empty(`None is open${only && ` for ${only}`}`, "One opens when rows are surprising, and shows here until it resolves."));
    const line = (alert) => h("li", { "data-key": `${alert.incident} ${alert.what} ${alert.target}` },
      badge(alert.what, "bad"),
      disclosure(alert.message, () => incidentDetail(alert, history)),
      h("time", { datetime: alert.opened }, moment(alert.opened)));
    return card({ title: only ? `Open for ${only}` : count(open, "open incident"), hint: "The oldest first. Choose one to see its row.", action },
      h("ol", { class: "events" }, list.map(line)),
      list.length < open && soft("Not all are listed here. ", link("entities", [["sort", "incident"]], "The table of entities"), " has every one."));
  });

  /** An entity's incident may be one of many that are not listed, so it is found by its key. */
  async function ofKey() {
    const longest = d3.greatest(key, ([, value]) => value.length)[1];
    const { keys } = await ask("keys", [["search", longest], ["sort", "incident"], ["limit", 200]]);
    const incident = keys?.find((scores) => key.every(([field, value]) => scores.key[field] === value))?.incident;
    return incident ? { open: 1, list: [incident] } : { open: 0 };
  }

  async function show() {
    const [incidents, history] = await Promise.all([key.length > 0 ? ofKey() : ask("incidents"), ask("history")]);
    draw(incidents, history, keyText(Object.fromEntries(key)));
    if (arrived) element.querySelector("details")?.toggleAttribute("open", true);
    arrived = false;
  }

  return { element, show, open: (params) => ([key, arrived] = [unprefixed("key", params), true]) };
}

/** Shows what an alert knows of its row. The history, if given, adds the entity's rows around it. */
export function incidentDetail(alert, history) {
  const { target, value, quantiles, tail, probability, fields, explanation } = alert;
  const sd = quantiles ? deviationOf(quantiles) : 0;
  const format = within(sd);
  const k = history?.rolling?.targets.findIndex((scores) => scores.target === target) ?? -1;
  const around = k < 0 ? [] : arrivalsOf(history.rows.filter((row) => keyText(row.key) === keyText(alert.key)), k);
  const part = (title, ...body) => h("section", {}, h("h3", {}, title), body);
  return h("div", { class: "detail" },
    figures([
      alert.row > 0 && [alert.state === "resolved" ? "Worst row" : "Row", whole(alert.row)],
      quantiles && ["Value", format(value)],
      quantiles && ["Median", format(quantiles[2])],
      quantiles && ["Central 90%", range(quantiles[0], quantiles[4], format)],
      tail && [`Chance of one as ${tail === "upper" ? "high" : "low"}`, number(probability)],
      alert.surprises > 0 && ["Surprising rows", whole(alert.surprises)],
      alert.incidents > 0 && ["Incidents", whole(alert.incidents)],
      alert.reason && ["Resolved as", alert.reason],
    ], "brief"),
    quantiles && rowChart(target, value, quantiles),
    fields && part("The row that opened it", figures(Object.entries(fields).map(([name, text]) => [name, String(text ?? "missing")]), "brief")),
    explanation && part("Why its band lay there", explanationTable(explanation, sd)),
    around.length > 1 && part("Its latest rows", arrivalsChart(target, around)));
}
