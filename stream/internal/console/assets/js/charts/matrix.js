// Kendall's τ between every two targets.
import { h } from "ogive/dom.js";
import { fixed, range, tau } from "ogive/format.js";

/** With more targets than this, columns go by number and cells lose a decimal. */
const fewTargets = 7;

/** Taus has [τ, low, high] for each pair: the first target's pairs, then the second's, and so on. */
export function tauMatrix(targets, taus) {
  const n = targets.length;
  const many = n > fewTargets;
  const cell = (i, j) => {
    if (i === j) return h("td");
    const [a, b] = [Math.min(i, j), Math.max(i, j)];
    const [mean, low, high] = taus[a * n - (a * (a + 1)) / 2 + b - a - 1];
    const title = `${targets[a]} and ${targets[b]}: ${tau(mean)} (95%: ${range(low, high, tau)})`;
    return h("td", { class: mean < 0 ? "warn" : "accent", style: { "--strength": `${Math.round(60 * Math.abs(mean))}%` }, title }, many ? fixed(mean) : tau(mean));
  };
  const head = h("tr", {}, h("td"), targets.map((target, j) => h("th", { scope: "col", title: target }, many ? j + 1 : target)));
  const line = (target, i) => h("tr", {}, h("th", { scope: "row" }, many && `${i + 1}. `, target), targets.map((_, j) => cell(i, j)));
  return h("div", { class: "scroll" }, h("table", { class: `matrix ${many ? "many" : ""}` }, h("thead", {}, head), h("tbody", {}, targets.map(line))));
}
