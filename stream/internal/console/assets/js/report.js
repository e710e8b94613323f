// The offline report: the console's views, drawn from answers recorded in the page.
import { h, notice } from "ogive/dom.js";
import { count, formula } from "ogive/format.js";
import { dependenceCards } from "ogive/views/dependence.js";
import { exploreView } from "ogive/views/explore.js";
import { fitCards } from "ogive/views/fit.js";
import { scoresView } from "ogive/views/scores.js";

const recording = JSON.parse(document.getElementById("recording").textContent);
const { description, history, unscored, notices } = recording;

const explore = exploreView({
  recorded: true,
  movable: recording.movable,
  along: (name) => recording.sweeps.find(({ control }) => control.name === name),
  at(row) {
    const stop = ({ name, stops }) => stops.indexOf(row[name]);
    const moved = recording.sweeps.find(({ control }) => stop(control) !== control.typical);
    return moved ? moved.slices[stop(moved.control)] : recording.typical;
  },
});
const scores = scoresView("The last rows");
const chapter = (title, ...content) => [h("h2", { class: "chapter" }, title), content];

document.body.append(h("main", {},
  h("header", { class: "title" }, h("h1", {}, document.title), h("p", {}, formula(description))),
  explore.element,
  description.copula && chapter("Dependence", dependenceCards(description.copula)),
  history && chapter("On held-out rows",
    unscored > 0 && notice(`Left out for want of a usable target, time or weight: ${count(unscored, "row")}.`, "warn"),
    scores.element),
  chapter("The fit", fitCards(description)),
  h("details", { class: "soft small" },
    h("summary", {}, "Written by ogive. Drawn with Observable Plot and D3, under these licences."),
    notices.map((text) => h("pre", {}, text)))));

explore.show(recording);
if (history) scores.show(history);
