// The page of one live model. Events and a poll keep it current.
import { badge, empty, figures, fill, h, notice, redrawing, stack } from "ogive/dom.js";
import { ago, count, formula, number, percent } from "ogive/format.js";
import { latest } from "ogive/latest.js";
import { activityView } from "ogive/live/activity.js";
import { follow, get, post, repeat } from "ogive/live/api.js";
import { dependenceCards } from "ogive/views/dependence.js";
import { exploreView } from "ogive/views/explore.js";
import { fitCards } from "ogive/views/fit.js";
import { scoresView } from "ogive/views/scores.js";

const pollMilliseconds = 1500;
const keptEvents = 300;
const labels = { explore: "Explore", dependence: "Dependence", scores: "Scores", fit: "Fit", activity: "Activity" };

/** Returns the page's element, and open(tab). It stops at the signal. */
export function modelPage(model, signal) {
  const [head, fault, nav, body] = [stack(), h("div", { class: "fault" }), h("nav", { class: "tabs" }), stack()];
  const [drawHead, drawNav] = [redrawing(head, summary), redrawing(nav, tabLinks)];
  const content = stack(head, nav, body);
  const events = [];
  let info, explorer, explored, wanted;

  const explore = exploreView({
    at: (row) => post(`console/${model}/at`, { row }, signal),
    along: (name, row) => post(`console/${model}/along?feature=${encodeURIComponent(name)}`, { row }, signal),
  });
  const [scores, activity] = [scoresView("Arriving rows"), activityView()];
  const cardsOf = (draw) => {
    const element = stack();
    return { element, show: redrawing(element, draw) };
  };
  const [dependence, fit, waiting] = [dependenceCards, fitCards, unfitted].map(cardsOf);
  // Each tab is a view, and a function that gives what it shows.
  const tabs = {
    explore: [explore, () => [explorer]],
    dependence: [dependence, () => [explorer.description.copula]],
    scores: [scores, async () => [await get(`v1/models/${model}/history`, signal)]],
    fit: [fit, () => [explorer.description]],
    activity: [activity, () => [info, events]],
  };

  async function update() {
    info = await get(`v1/models/${model}`, signal);
    const served = `${info.epoch} ${info.version}`;
    if (served !== explored) explorer = info.version > 0 ? await get(`console/${model}`, signal) : undefined;
    explored = served;
    const offered = Object.keys(tabs).filter((tab) => tab !== "dependence" || explorer?.description.copula);
    const tab = offered.includes(wanted) ? wanted : "explore";
    drawHead(info, explorer && formula(explorer.description), info.versions[0] && ago(info.versions[0].time));
    drawNav(model, offered, tab);
    const [view, data] = explorer || tab === "activity" ? tabs[tab] : [waiting, () => [info]];
    const shown = await data();
    if (body.firstChild !== view.element) fill(body, view.element);
    view.show(...shown);
  }

  const refresh = latest(async () => {
    try {
      await update();
      content.hidden = false;
      fill(fault);
    } catch (error) {
      if (error.code === "unknown_model") content.hidden = true;
      fill(fault, notice(error.message, "bad"));
    }
  });
  follow(model, signal, (event) => {
    if (events.push(event) > keptEvents) events.shift();
    refresh();
  });
  repeat(pollMilliseconds, signal, refresh);
  return { element: stack(fault, content), open: (tab) => ((wanted = tab), refresh()) };
}

function tabLinks(model, offered, current) {
  return offered.map((tab) => h("a", { href: `#/${model}/${tab}`, "aria-current": tab === current && "page" }, labels[tab]));
}

function summary({ model, spec, version, rows, pending, held, refits, scores }, about, updated) {
  const coverage = scores && d3.mean(scores.targets, (target) => target.coverage["0.9"]);
  return [
    h("header", { class: "title" },
      h("h1", {}, model),
      version > 0 && badge(`version ${version}`, "accent"),
      held && badge("held by a rollback", "warn"),
      refits.running && badge("refitting", "second"),
      pending > 20 && badge(`${count(pending, "message")} behind`, "warn"),
      h("p", {}, about ? `${about} · updated ${updated}` : `${spec.target.join(" and ")}, not yet fitted`)),
    refits.failure && notice(`The latest fit failed: ${refits.failure}`, "bad"),
    figures([
      ["Rows accepted", number(rows.accepted)],
      ["Since the fit", number(rows.accepted - rows.fitted)],
      ["Rejected", number(rows.rejected)],
      scores && ["90% coverage", percent(coverage)],
      scores?.targets.length === 1 && ["CRPS", number(scores.targets[0].crps)],
      scores && ["Log loss", number(scores.nll)],
    ], "tiles"),
  ];
}

function unfitted({ model, rows, needed = 0 }) {
  const content = needed === 0
    ? empty("No version yet", "There are rows enough for the first fit. This page opens when it is done.")
    : empty("Waiting for rows", `The first fit needs ${count(needed, "more row")}. Publish them, or import a file.`,
      h("progress", { value: rows.window, max: rows.window + needed }),
      h("pre", {}, `ogive import ${model} FILE`));
  return h("section", { class: "card" }, content);
}
