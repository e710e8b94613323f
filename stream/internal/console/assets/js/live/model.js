// The page of one live model, which a poll keeps current.
import { prefixed, readAddress } from "ogive/address.js";
import { badge, empty, figures, fill, h, notice, redraw, redrawing, stack } from "ogive/dom.js";
import { ago, capital, count, formula, list, number, percent, whole } from "ogive/format.js";
import { latest } from "ogive/latest.js";
import { activityView } from "ogive/live/activity.js";
import { caller, repeat } from "ogive/live/api.js";
import { entitiesView } from "ogive/live/entities.js";
import { incidentsView } from "ogive/live/incidents.js";
import { dependenceCards } from "ogive/views/dependence.js";
import { exploreView } from "ogive/views/explore.js";
import { fitCards } from "ogive/views/fit.js";
import { forecastView } from "ogive/views/forecast.js";
import { scoresView } from "ogive/views/scores.js";

const pollMilliseconds = 1500;
/** A model that is fewer messages behind than this is simply busy. */
const fewPending = 20;

/**
 * Returns the tabs of a model. Each has an element and show(explorer, info), and may have
 * open(params) for the settings in its address, and offered(description, info).
 */
function tabsOf(model, { get, post }) {
  const ask = (route, pairs) => get(`v1/models/${model}/${route}`, pairs);
  const cards = (draw) => {
    const element = stack();
    const drawOf = redrawing(element, draw);
    return { element, show: ({ description }) => drawOf(description) };
  };
  const explore = exploreView({
    model: [model],
    at: (question) => post(`console/${model}/at`, question),
    along: (name, question) => post(`console/${model}/along?feature=${encodeURIComponent(name)}`, question),
  });
  const forecast = forecastView({
    model: [model],
    async search(text) {
      const { keys, total } = await ask("keys", [["search", text]]);
      return { keys: (keys ?? []).map(({ key }) => key), total };
    },
    async forecast(key, query) {
      const [past, reply] = await Promise.all([ask("past", prefixed("key", Object.entries(key))), post(`v1/models/${model}/query`, { row: key, ...query })]);
      return { past, forecast: reply.forecast };
    },
  });
  const scores = scoresView("Arriving rows");
  return {
    explore,
    forecast: { ...forecast, offered: (description) => description?.history },
    entities: { ...entitiesView(model, ask), offered: (description) => description?.key },
    incidents: { ...incidentsView(model, ask), offered: (_, { spec, incidents }) => spec.alert_tail || spec.alert_silent || incidents, unfitted: true },
    dependence: { ...cards(dependenceCards), offered: (description) => description?.margins },
    scores: { ...scores, show: async () => scores.show(await ask("history")) },
    fit: cards(fitCards),
    activity: { ...activityView(ask), unfitted: true },
  };
}

/** Returns the page's element, and open(tab). It stops at the signal. */
export function modelPage(model, signal) {
  const [head, fault, nav, body, waiting] = [stack(), h("div", { class: "fault" }), h("nav", { class: "tabs" }), stack(), stack()];
  const [drawHead, drawNav, drawWaiting] = [redrawing(head, summary), redrawing(nav, tabLinks), redrawing(waiting, unfitted)];
  const content = stack(head, nav, body);
  const api = caller(signal);
  const tabs = tabsOf(model, api);
  let explorer, explored, wanted, params;

  async function update() {
    const info = await api.get(`v1/models/${model}`);
    const served = `${info.epoch} ${info.version}`;
    // A version that cannot be described still has a header, and events that may say why.
    let failure;
    if (served !== explored) explorer = info.version > 0 ? await api.get(`console/${model}`).catch((error) => void (failure = error)) : undefined;
    explored = failure ? undefined : served;
    const offered = Object.keys(tabs).filter((name) => !tabs[name].offered || tabs[name].offered(explorer?.description, info));
    const name = offered.includes(wanted) ? wanted : "explore";
    drawHead(info, explorer && formula(explorer.description), info.versions[0] && ago(info.versions[0].time));
    drawNav(model, offered, name);
    content.hidden = false;
    const tab = explorer || tabs[name].unfitted ? tabs[name] : { element: waiting, show: () => drawWaiting(info) };
    body.hidden = failure && tab.element === waiting;
    if (params && tab.element !== waiting) {
      tab.open?.(params);
      params = undefined;
    }
    if (body.firstChild !== tab.element) fill(body, tab.element);
    await tab.show(explorer, info);
    if (failure) throw failure;
  }

  const refresh = latest(async () => {
    try {
      await update();
      redraw(fault);
    } catch (error) {
      if (error.code === "unknown_model") content.hidden = true;
      // The frame of the console reports a server that cannot be reached.
      redraw(fault, !error.outage && notice(error.message, "bad"));
    }
  });
  const open = (tab) => {
    [wanted, params] = [tab, readAddress().params];
    refresh();
  };
  repeat(pollMilliseconds, signal, refresh);
  return { element: stack(fault, content), open };
}

function tabLinks(model, offered, current) {
  return offered.map((tab) => h("a", { href: `#/${model}/${tab}`, "data-key": tab, "aria-current": tab === current && "page" }, capital(tab)));
}

function summary({ model, spec, version, rows, pending, held, refits, scores, incidents, lacks }, about, updated) {
  const single = scores?.targets.length === 1;
  return [
    h("header", { class: "title" },
      h("h1", {}, model),
      version > 0 && badge(`version ${version}`, "accent"),
      incidents?.open > 0 && h("a", { href: `#/${model}/incidents` }, badge(count(incidents.open, "open incident"), "bad")),
      held && badge("held by a rollback", "warn"),
      refits.running && badge("refitting", "second"),
      pending > fewPending && badge(`${count(pending, "message")} behind`, "warn"),
      h("p", {}, about ? `${about} · updated ${updated}` : `${list(spec.target)}${version > 0 ? "" : ", not yet fitted"}`)),
    lacks && notice(`The model is waiting for a process with the role ${lacks}.`, "warn"),
    refits.failure && notice(`The latest fit failed: ${refits.failure}`, "bad"),
    figures([
      ["Rows accepted", whole(rows.accepted)],
      ["Since the fit", whole(rows.accepted - rows.fitted)],
      ["Rejected", whole(rows.rejected)],
      rows.waiting > 0 && ["Waiting", whole(rows.waiting)],
      scores && [single ? "90% coverage" : "Least 90% coverage", percent(d3.min(scores.targets, (target) => target.coverage["0.9"]))],
      single && ["CRPS", number(scores.targets[0].crps)],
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
