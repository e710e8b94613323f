// A series with the fan of its forecast, and the errors of such forecasts.
import { shaded, targetMeasure } from "ogive/charts/bands.js";
import { chart, color, tip } from "ogive/charts/chart.js";
import { exact, number, wallClock } from "ogive/format.js";

/** The past takes up at most this many times the room of the forecast, and has at least this many rows. */
const pastRatio = 4;
const leastPast = 40;

/** Places a time where its own clock reads, whatever the reader's zone. */
const place = ({ time }) => new Date(time.replace(/(Z|[+-]\d\d:\d\d)$/, "Z"));

/** Draws past rows, each {time, value}, and then the steps, each {time, quantiles}. */
export function forecastChart(target, rows, answers) {
  const { keys, describe } = targetMeasure(target);
  const past = rows.slice(-Math.max(leastPast, pastRatio * answers.length));
  const steps = answers.map(({ time, quantiles }, i) => ({ time, band: quantiles, step: i + 1 }));
  // The fan opens from the latest value, so that even one step has a width.
  const last = past.findLast(({ value }) => value !== null);
  const fan = last ? [{ time: last.time, band: Array(5).fill(last.value) }, ...steps] : steps;
  const lines = (d) => (d.band ? [`step ${d.step}, ${wallClock(d.time)}`, ...describe(d)] : [`${wallClock(d.time)}: ${exact(d.value)}`]);
  return chart(`Forecast of ${target}`, () => ({
    height: 300,
    x: { label: null, type: "utc" },
    y: { label: target, nice: true },
    marks: [
      shaded(Plot.areaY, fan, { x: place }),
      Plot.ruleX(last ? [last] : [], { x: place, strokeDasharray: "3 3" }),
      Plot.line(past, { x: place, y: "value", stroke: color.ink, strokeWidth: 1.25, ariaDescription: "past" }),
      Plot.line(fan, { x: place, y: (d) => d.band[2], stroke: color.accent, strokeWidth: 2, ariaDescription: "median" }),
      tip([...past, ...steps], { x: place, y: (d) => d.band?.[2] ?? d.value }, lines),
    ],
  }), [["observed", "ink line"], ...keys]);
}

/** Draws the errors of a description's history. */
export function errorChart(errors) {
  const line = (y, stroke) => Plot.line(errors, { x: "step", y, stroke, strokeWidth: 2, marker: errors.length < 30 ? "dot" : undefined });
  return chart("Error by step", (width) => ({
    x: { label: "steps ahead", inset: 8, ticks: d3.ticks(1, errors.at(-1).step, width / 70).filter(Number.isInteger) },
    y: { label: "mean absolute error", zero: true, nice: true, ticks: 5 },
    marks: [
      line("seasonal_naive", color.soft),
      line("model", color.accent),
      tip(errors, { x: "step", y: "model" }, (d) => [`step ${d.step}`, `the model: ${number(d.model)}`, `seasonal naive: ${number(d.seasonal_naive)}`]),
    ],
  }), [["the model", "accent line"], ["seasonal naive", "line"]]);
}
