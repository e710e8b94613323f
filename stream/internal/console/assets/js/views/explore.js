// The model's answer as its features move: densities, joint contours and fan charts.
import { fanChart, targetMeasure, tauBand, tauMeasure } from "ogive/charts/bands.js";
import { densityChart } from "ogive/charts/density.js";
import { jointChart } from "ogive/charts/joint.js";
import { card, choices, columns, figures, fill, h, notice, stack } from "ogive/dom.js";
import { fixed, number, range, resolving, sentence } from "ogive/format.js";
import { latest } from "ogive/latest.js";
import { controlInput } from "ogive/views/controls.js";

/**
 * Returns the view's element, and show(explorer) for each version of the model.
 *
 * The source answers at(row) and along(name, row), where the row has a value for
 * each control. A recorded source has answers only for one moved control at a
 * time, among its first `movable`.
 */
export function exploreView(source) {
  const moved = new Map();
  const [panel, pickers, fault, densities, fan] = [h("div", { class: "controls" }), h("div", { class: "choices" }), h("div", { class: "fault" }), stack(), h("div")];
  const reset = h("button", { onclick: () => move() }, "Reset");
  const hint = h("p", { class: "soft small" }, "Move one, and the plots follow.");
  const sides = [
    card({ title: "Features", action: reset }, panel, hint),
    card({ title: "Along one feature", hint: source.recorded ? "The others are at typical values." : "The others stay as they are set.", action: pickers }, fan),
  ];
  const element = h("div", { class: "explore" }, sides[0], stack(fault, densities, sides[1]));
  let explorer, typical, along, inputs = [], measure = 0;

  const draw = latest(async () => {
    const { description: { targets }, controls } = explorer;
    const row = settings(controls, moved);
    try {
      typical ??= source.at(settings(controls, new Map()));
      const [reference, slice, sweep] = await Promise.all([typical, moved.size > 0 && source.at(row), along && source.along(along, row)]);
      fill(densities, slice ? sliceCards(targets, slice, reference) : sliceCards(targets, reference));
      fill(fan, sweep && sweepChart(targets, measure, sweep, row[sweep.control.name]));
      fill(fault);
    } catch (error) {
      typical = undefined;
      fill(fault, notice(error.message, "bad"));
    }
  });

  /** Moves one control, or with none puts them all back. */
  function move(control, value) {
    if (!control || source.recorded) moved.clear();
    if (control) moved.set(control.name, value);
    refresh();
  }

  function refresh() {
    const row = settings(explorer.controls, moved);
    for (const { control, show } of inputs) show(row[control.name]);
    reset.disabled = moved.size === 0;
    draw();
  }

  function build() {
    const { description, controls } = explorer;
    const names = controls.map(({ name }) => name);
    for (const name of moved.keys()) if (!names.includes(name)) moved.delete(name);
    if (!names.includes(along)) along = leading(description, names);
    inputs = controls.map((control, i) => {
      const options = { free: !source.recorded, disabled: i >= source.movable };
      return { control, ...controlInput(control, `control-${i}`, options, (value) => move(control, value)) };
    });
    fill(panel, inputs.map((input) => input.element));
    if (source.recorded) fill(hint, "In a report, one feature moves at a time", controls.length > source.movable && `, of the first ${source.movable}`, ".");
    const menu = h("select", { "aria-label": "Feature to go along", onchange: () => ((along = menu.value), draw()) },
      names.map((name) => h("option", { value: name, selected: name === along }, name)));
    const pair = description.targets.length === 2;
    if (!pair) measure = 0;
    fill(pickers, pair && choices([...description.targets, "τ"], (k) => ((measure = k), draw()), measure), menu);
    for (const side of sides) side.hidden = controls.length === 0;
    element.classList.toggle("bare", controls.length === 0);
  }

  function show(next) {
    if (next === explorer && typical) return;
    const layout = (e) => JSON.stringify([e?.description.targets, e?.controls.map((c) => [c.name, c.kind])]);
    // A control that is in the reader's hand outlives the version that it was made for.
    const keep = layout(next) === layout(explorer) && [panel, pickers].some((part) => part.matches(":focus-within, :active"));
    [explorer, typical] = [next, undefined];
    if (!keep) build();
    refresh();
  }

  return { element, show };
}

const settings = (controls, moved) => Object.fromEntries(controls.map((c) => [c.name, moved.get(c.name) ?? c.stops[c.typical]]));

/** The control that matters most, as far as the fit says. */
function leading({ density, copula }, names) {
  const ranked = density?.importance?.map((d) => d.feature) ?? d3.sort(Object.keys(copula?.beta ?? {}), (name) => -Math.abs(copula.beta[name]));
  const controlOf = (feature) => feature.replace(/\.season_(sin|cos)$/, ".week").replace(/\.hour_(sin|cos)$/, ".hour");
  return ranked.map(controlOf).find((name) => names.includes(name)) ?? names[0];
}

function sliceCards(targets, slice, reference) {
  const lawCard = (target, k) => {
    const { mean, sd, band } = slice.laws[k];
    const format = resolving(band[4] - band[0]);
    return card({ title: `Distribution of ${target}` },
      figures([["Median", format(band[2])], ["Central 90%", range(band[0], band[4], format)], ["Mean", format(mean)], ["SD", format(sd)]]),
      densityChart(target, slice.laws[k], reference?.laws[k], slice.joint ? 190 : 250));
  };
  if (!slice.joint) return lawCard(targets[0], 0);
  const [tau, low, high] = slice.tau;
  const corners = { lower: "both low", upper: "both high", lower_upper: "low with high", upper_lower: "high with low" };
  const tails = Object.entries(corners).filter(([corner]) => slice.tails?.[corner] >= 0.005);
  return [
    card({ title: `Joint density of ${targets.join(" and ")}`, hint: sentence(slice.note) },
      figures([
        ["Kendall’s τ", fixed(tau)],
        ["95% credible", range(low, high, fixed)],
        ...tails.map(([corner, name]) => [`Tail dependence, ${name}`, fixed(slice.tails[corner])]),
      ]),
      jointChart(targets, slice.joint, reference?.joint)),
    columns(targets.map(lawCard)),
  ];
}

const levels = { type: "band", place: String, format: String };
const axes = {
  number: { type: "linear", place: Number, format: number },
  week: { type: "utc", place: (day) => new Date(day), format: (day) => day.toISOString().slice(0, 10) },
  weekday: levels,
  category: levels,
};

/** Draws target k along a sweep. The k past the last target is τ. */
function sweepChart(targets, k, { control, slices }, value) {
  const axis = { ...axes[control.kind], label: control.name };
  const tau = k >= targets.length;
  const current = axis.place(value);
  let stops = slices.map((slice, i) => ({ x: axis.place(control.stops[i]), band: tau ? tauBand(...slice.tau) : slice.laws[k].band }));
  if (control.kind === "category") {
    const mostLevels = innerWidth < 700 ? 15 : 30;
    if (stops.length > mostLevels) axis.label += ` (the ${mostLevels} commonest)`;
    stops = d3.sort(stops.filter((d, i) => i < mostLevels || d.x === current), (d) => d.band[2]);
  }
  return fanChart(tau ? tauMeasure : targetMeasure(targets[k]), axis, stops, current);
}
