// The model's answer as its features move. The address holds the whole question.
import { keepInAddress, prefixed, unprefixed } from "ogive/address.js";
import { sweepChart } from "ogive/charts/sweep.js";
import { command } from "ogive/command.js";
import { card, choices, h, menu, notice, redraw, redrawing, stack } from "ogive/dom.js";
import { list, wallClock } from "ogive/format.js";
import { loading } from "ogive/latest.js";
import { answerCards, lawNames } from "ogive/views/answer.js";
import { controlInput } from "ogive/views/controls.js";
import { askedRow, isTimePart, moved, oneMoved, sift, typicalSettings } from "ogive/views/settings.js";

/**
 * Returns the view's element, open(params), and show(explorer, info), which asks again.
 *
 * The source answers at(question) and along(name, question), where a question is {row, portfolio}.
 * Its model is the words that name it in a command. A recorded source has answers only for one
 * moved control at a time, and says so in its limit.
 */
export function exploreView(source) {
  const [panel, fault, results] = [h("div", { class: "panel" }), h("div", { class: "fault" }), stack()];
  const element = h("div", { class: "explore" }, panel, stack(fault, results));
  let params = new URLSearchParams();
  let explorer, cursor, settings, weights, along, measure, answered, drawn, dropped = [];

  const questionOf = (row, portfolio) => ({
    row: Object.fromEntries(row),
    portfolio: portfolio && Object.fromEntries(Object.entries(portfolio).map(([target, weight]) => [target, Number(weight) || 0])),
  });

  // Any row can change a live answer, so each poll asks for it. The rest is asked again only if something has moved.
  const ask = loading(fault, async () => {
    const { controls, description } = explorer;
    const [asked, question, feature] = [settings, questionOf(settings, weights), along];
    const slice = await source.at(question);
    const state = JSON.stringify([question, feature, slice, cursor]);
    if (state !== answered?.state || controls !== answered.controls) {
      const typical = questionOf(typicalSettings(controls), weights);
      const isTypical = JSON.stringify(Object.entries(typical.row).sort()) === JSON.stringify([...asked].sort());
      const [reference, sweep] = await Promise.all([!isTypical && source.at(typical), feature && source.along(feature, question)]);
      answered = { state, controls, description, asked, question, slice, reference, sweep };
    }
    draw();
  });

  const drawPanel = redrawing(panel, (moment) => {
    const input = (control, i) => {
      const reading = isTimePart(control) ? moment?.parts[control.kind] : "";
      // Once a part of the time has been replaced, only the answer knows the whole.
      const replaced = control.kind === "time" && explorer.controls.some((part) => isTimePart(part) && settings.has(part.name));
      const value = replaced ? moment?.time : settings.get(control.name);
      return controlInput(control, `control-${i}`, { value, reading, free: !source.recorded }, (next) => move(control, next));
    };
    const controls = explorer.controls.filter(({ fixed }) => !fixed);
    const action = h("div", { class: "choices" },
      h("button", { onclick: () => set(typicalSettings(explorer.controls)), title: "Set every feature to a typical value" }, "Reset"),
      !source.recorded && h("button", { onclick: () => set(new Map()), title: "Leave every feature missing" }, "Unset all"));
    return [
      controls.length > 0 && card({ title: "Features", action }, h("div", { class: "controls" }, controls.map(input)),
        moment && moment.source !== "set" && h("p", { class: "small" }, momentText(moment, explorer.description)),
        h("p", { class: "soft small" }, source.limit ?? "One that is unset is missing, as in a query that leaves it out.")),
      weights && !source.recorded && card({ title: "Portfolio", hint: "The weight of each target." }, h("div", { class: "controls" }, Object.keys(weights).map(weightInput))),
    ];
  });

  function weightInput(target, i) {
    const change = ({ target: { value } }) => {
      weights = { ...weights, [target]: value };
      set(settings);
    };
    return h("div", { class: "control" }, h("label", { for: `weight-${i}` }, h("bdi", {}, target)),
      h("input", { id: `weight-${i}`, type: "number", step: "any", placeholder: "0", value: weights[target], oninput: change }));
  }

  function draw() {
    drawPanel(answered?.slice.moment, explorer.controls, [...settings], weights);
    if (!answered || (drawn?.answered === answered && drawn.measure === measure && drawn.dropped === dropped)) return;
    drawn = { answered, measure, dropped };
    const { description, controls, asked, question, slice, reference, sweep } = answered;
    const names = lawNames(description, slice);
    const measures = slice.joint ? [...names, "τ"] : names;
    const k = measures.includes(measure) ? measures.indexOf(measure) : question.portfolio ? names.length - 1 : 0;
    const picker = () => choices("What to show", measures, k, (chosen) => ((measure = measures[chosen]), set(settings)));
    const features = sweepable(controls).map(({ name }) => name);
    const alongMenu = menu("Feature to go along", features, features.indexOf(along), (i) => ((along = features[i]), set(settings)));
    const flags = question.portfolio ? ["--portfolio", Object.entries(question.portfolio).map(([target, weight]) => `${target}=${weight}`).join(",")] : [];
    redraw(results,
      h("div", { class: "fault stack" }, dropped.length > 0 && notice(`Unset, since the served version does not know it: ${list(dropped.map((pair) => pair.join("=")))}.`, "warn"), cautions(slice)),
      answerCards(description, slice, reference, k, picker),
      sweep && card({ title: "Along one feature", hint: source.recorded ? "The others are at typical values." : "The others stay as they are set.", action: h("div", { class: "choices" }, picker(), alongMenu) },
        sweepChart(names, k, sweep, asked.get(sweep.control.name) ?? (isTimePart(sweep.control) ? slice.moment.parts[sweep.control.kind] : undefined))),
      card({ title: "The same question, as a command", hint: momentText(slice.moment, description) },
        command("query", source.model, askedRow(asked, controls, slice.moment), [...flags, "--explain"])));
  }

  function move(control, value) {
    const { controls } = explorer;
    dropped = [];
    set(source.recorded ? moved(typicalSettings(controls), controls, control, value) : moved(settings, controls, control, value, answered?.slice.moment));
  }

  function set(next) {
    settings = next;
    // A page that has been left must not write to the address of the one that is open.
    if (element.isConnected) keepInAddress([...prefixed("set", settings), ...prefixed("weight", Object.entries(weights ?? {})), ["along", along ?? "none"], ["show", measure]]);
    draw();
    return ask();
  }

  /** An address that was written here has along, and every setting. Any other starts from typical values. */
  function readParams() {
    const given = unprefixed("set", params);
    settings = new Map([...(params.has("along") ? [] : typicalSettings(explorer.controls)), ...given]);
    const givenWeights = unprefixed("weight", params);
    [weights, along, measure] = [givenWeights.length > 0 && !source.recorded ? Object.fromEntries(givenWeights) : undefined, params.get("along"), params.get("show")];
  }

  function show(next, info) {
    [explorer, cursor] = [next, info?.cursor];
    const { controls, portfolio } = explorer;
    if (!settings || params?.size > 0) readParams();
    params = undefined;
    const [known, gone] = sift(settings, controls);
    if (gone.length > 0) dropped = gone;
    weights = portfolio && Object.fromEntries(explorer.description.targets.map((target) => [target, weights ? weights[target] ?? "" : portfolio[target]]));
    if (!sweepable(controls).some(({ name }) => name === along)) along = d3.greatest(sweepable(controls), (c) => c.importance)?.name;
    element.classList.toggle("bare", controls.every(({ fixed }) => fixed) && (!weights || source.recorded));
    return set(source.recorded ? oneMoved(known, controls) : known);
  }

  return { element, show, open: (next) => (params = next) };
}

const sweepable = (controls) => controls.filter(({ kind, stops, fixed }) => kind !== "time" && stops.length > 0 && !fixed);

function cautions({ unseen, outside }) {
  return [
    unseen && notice(`New to the model: the level of ${list(unseen)}.`, "warn"),
    outside && notice(`Outside the range that the model was fitted to, so the answer is less sure: ${list(outside)}.`, "warn"),
  ];
}

function momentText(moment, { spec }) {
  if (!moment) return undefined;
  const why = { now: ": now, since none is set", "next step": ": the step after the latest row, since none is set" }[moment.source] ?? "";
  return `The time in use is ${moment.parts.weekday} ${wallClock(moment.time)}, ${spec.time_zone}${why}.`;
}
