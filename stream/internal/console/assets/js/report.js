// The offline report: the console's views, drawn from answers recorded in the page.
import { readAddress } from "ogive/address.js";
import { card, h, notice, table } from "ogive/dom.js";
import { count, formula, keyText, number, percent, whole } from "ogive/format.js";
import { dependenceCards } from "ogive/views/dependence.js";
import { exploreView } from "ogive/views/explore.js";
import { fitCards } from "ogive/views/fit.js";
import { forecastView } from "ogive/views/forecast.js";
import { scoresView } from "ogive/views/scores.js";

const recording = JSON.parse(document.getElementById("recording").textContent);
const { description, sweeps, forecasts, history, notes, notices } = recording;
const model = ["--model", recording.file];

const swept = new Map(sweeps.map((sweep) => [sweep.control.name, sweep]));
const controls = recording.controls.map((control) => swept.get(control.name)?.control ?? { ...control, fixed: true });
const explore = exploreView({
  model,
  recorded: true,
  limit: `In a report, one feature moves at a time.${recording.omitted > 0 ? ` The ${count(recording.omitted, "feature")} that matter least stay typical.` : ""}`,
  along: (name) => swept.get(name),
  at({ row }) {
    const moved = sweeps.find(({ control }) => row[control.name] !== control.stops[control.typical]);
    return moved ? moved.slices[moved.control.stops.indexOf(row[moved.control.name])] ?? moved.unset : recording.typical;
  },
});

const forecast = forecastView({
  model,
  recorded: true,
  limit: forecasts?.length < recording.entities && `The report holds ${whole(forecasts.length)} of ${count(recording.entities, "entity", "entities")}.`,
  forecast: (key) => forecasts.find(({ past }) => keyText(past.key) === keyText(key)),
  search(text) {
    const keys = forecasts.map(({ past }) => past.key).filter((key) => Object.values(key).some((value) => value.toLowerCase().includes(text.toLowerCase())));
    return { keys, total: keys.length };
  },
});

const scores = scoresView("The last rows");
const worstKeys = (keys) => card({ title: "Entities that were covered worst", hint: "Those whose 90% intervals fall most clearly short." },
  table(["Key", "Rows", "90% coverage", "CRPS"], keys.map(({ key, rows, coverage, crps }) => [keyText(key), whole(rows), percent(coverage), number(crps)])));
const chapter = (title, ...content) => [h("h2", { class: "chapter" }, title), content];

document.body.append(h("main", {},
  h("header", { class: "title" }, h("h1", {}, document.title), h("p", {}, formula(description))),
  notes && notice([h("b", {}, "About the held-out rows"), notes.map((note) => h("small", {}, note))], "warn"),
  explore.element,
  forecasts && chapter("Forecast", forecast.element),
  description.margins && chapter("Dependence", dependenceCards(description)),
  history && chapter("On held-out rows", scores.element, history.keys && worstKeys(history.keys)),
  chapter("The fit", fitCards(description)),
  h("details", { class: "soft small" },
    h("summary", {}, "Written by ogive. Drawn with Observable Plot and D3, under these licences."),
    notices.map((text) => h("pre", {}, text)))));

const explorer = { ...recording, controls };
function route() {
  explore.open(readAddress().params);
  explore.show(explorer);
}
addEventListener("hashchange", route);
route();
if (forecasts) forecast.show(explorer);
if (history) scores.show(history);
