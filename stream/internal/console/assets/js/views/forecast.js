// An entity's past and its forecast, and how the model's errors grow with the step.
import { keepInAddress, prefixed, unprefixed } from "ogive/address.js";
import { errorChart, forecastChart } from "ogive/charts/forecast.js";
import { command } from "ogive/command.js";
import { card, choices, disclosure, figures, h, notice, redrawing, searchBox, stack, table } from "ogive/dom.js";
import { keyText, number, range, wallClock, whole, within } from "ogive/format.js";
import { loading } from "ogive/latest.js";

const quantiles = [0.05, 0.25, 0.5, 0.75, 0.95];
/** No chart shows more steps than this apart. */
const mostSteps = 1000;

/**
 * Returns the view's element, open(params), and show(explorer), which asks again.
 *
 * The source answers search(text) with {keys, total}, and forecast(key, query) with {past, forecast}.
 * Its model is the words that name it in a command. A recorded source has only the model's own horizon.
 */
export function forecastView(source) {
  const [panel, fault, results] = [h("div", { class: "panel" }), h("div", { class: "fault" }), stack()];
  const element = h("div", { class: "explore" }, panel, stack(fault, results));
  let description, usualSteps, key, target, search = "", horizon = "", found = { keys: [], total: 0 };

  const drawPanel = redrawing(panel, () => {
    const line = (other) => h("li", { "data-key": keyText(other) },
      h("button", { "aria-pressed": String(keyText(other) === keyText(key)), onclick: () => change(() => (key = other)) }, Object.values(other).join(" · ")));
    return description.key && card({ title: "Entities", hint: `By ${description.key.fields.join(", ")}.` },
      searchBox("Find a key", search, (text) => change(() => (search = text))),
      found.total > 0 ? h("ul", { class: "keys scroll" }, found.keys.map(line)) : h("p", { class: "soft small" }, "No key holds that text."),
      found.keys.length < found.total && h("p", { class: "soft small" }, `The first ${whole(found.keys.length)} of ${whole(found.total)}. Search for the others.`),
      source.limit && h("p", { class: "soft small" }, source.limit));
  });

  const draw = redrawing(results, ({ past, forecast }, asked) => {
    const { targets, history } = description;
    const k = Math.max(0, targets.indexOf(target));
    const steps = forecast.answers.map((answer, i) => ({ time: forecast.times[i], ...(answer.margins?.[targets[k]] ?? answer) }));
    const action = h("div", { class: "choices" },
      choices("Target", targets, k, (chosen) => change(() => (target = targets[chosen]))),
      !source.recorded && h("label", {}, "Steps ", h("input", {
        type: "number", min: 1, max: mostSteps, value: horizon, placeholder: usualSteps, oninput: (event) => change(() => (horizon = event.target.value)),
      })));
    return [
      h("div", { class: "fault" }, past.times.length === 0 && notice("This entity has no history, so its forecast rests on the others.", "warn")),
      card({ title: `Forecast of ${targets[k]}${keyText(asked) && ` for ${keyText(asked)}`}`, hint: "Features that are not part of the key are missing.", action },
        nextStep(steps[0]),
        forecastChart(targets[k], past.times.map((time, i) => ({ time, value: past.targets[k].values[i] })), steps),
        disclosure("Each step in figures", () => stepTable(steps))),
      history.errors?.length > 0 && card({ title: `Error by step, for ${targets[0]}`, hint: "The mean absolute error on held-out rows. The seasonal naive repeats the last season." },
        errorChart(history.errors)),
      card({ title: "The same forecast, as a command" }, command("forecast", source.model, Object.entries(asked), ["--horizon", String(steps.length)])),
    ];
  });

  const load = loading(fault, async () => {
    const fields = description.key?.fields ?? [];
    if (fields.length > 0) found = await source.search(search);
    if (!key || Object.keys(key).length !== fields.length || !fields.every((field) => Object.hasOwn(key, field))) key = fields.length > 0 ? found.keys[0] : {};
    drawPanel(found, search, key, description.key);
    const asked = key ?? {};
    const steps = Math.min(Math.max(Math.floor(horizon), 0), mostSteps) || usualSteps;
    const answer = await source.forecast(asked, { horizon: steps, quantiles });
    draw(answer, asked, target, horizon, description.history);
  });

  function change(apply) {
    apply();
    if (!source.recorded) keepInAddress([...prefixed("key", Object.entries(key ?? {})), ["target", target], ["horizon", horizon], ["search", search]]);
    load();
  }

  function open(params) {
    key = Object.fromEntries(unprefixed("key", params));
    [target, horizon, search] = ["target", "horizon", "search"].map((name) => params.get(name) ?? "");
  }

  function show(explorer) {
    [description, usualSteps] = [explorer.description, explorer.horizon];
    element.classList.toggle("bare", !description.key);
    return load();
  }

  return { element, open, show };
}

function nextStep({ time, mean, sd, quantiles: band }) {
  const format = within(sd);
  return figures([["Next step", wallClock(time)], ["Median", format(band[2])], ["Central 90%", range(band[0], band[4], format)], ["Mean", format(mean)]]);
}

function stepTable(steps) {
  return table(["Step", "Time", "Mean", "SD", ...quantiles.map((level) => `${100 * level}%`)],
    steps.map(({ time, mean, sd, quantiles: band }, i) => [i + 1, wallClock(time), within(sd)(mean), number(sd), ...band.map((y) => within(sd)(y))]), { style: "unbroken" });
}
