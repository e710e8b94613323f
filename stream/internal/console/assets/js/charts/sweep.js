// A sweep of Explorer, as a fan chart along its control.
import { fanChart, targetMeasure, tauBand, tauMeasure } from "ogive/charts/bands.js";
import { exact } from "ogive/format.js";

const levels = { type: "band", place: String, format: String };
const numbers = { type: "linear", place: Number, format: exact };
const axes = {
  number: numbers,
  hour: numbers,
  week: { type: "utc", place: (day) => new Date(day), format: (day) => day.toISOString().slice(0, 10) },
  weekday: levels,
  category: levels,
};

/** Draws law k along a sweep, and marks the control's value if it has one. The k past the last name is τ. */
export function sweepChart(names, k, { control, slices }, value) {
  const axis = { ...axes[control.kind], label: control.name };
  const tau = k >= names.length;
  const current = value === undefined || (axis.type === "band" && !control.stops.includes(value)) ? undefined : axis.place(value);
  let stops = slices.map((slice, i) => ({ x: axis.place(control.stops[i]), band: tau ? tauBand(...slice.taus[0]) : slice.laws[k].band }));
  if (control.kind === "category") {
    const mostLevels = innerWidth < 700 ? 15 : 30;
    if (stops.length > mostLevels) axis.label += ` (the ${mostLevels} commonest)`;
    stops = d3.sort(stops.filter((d, i) => i < mostLevels || d.x === current), (d) => d.band[2]);
  }
  return fanChart(tau ? tauMeasure : targetMeasure(names[k]), axis, stops, current);
}
