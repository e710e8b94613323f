// The live console: the list of models, and the page that the address names.
import { badge, empty, fill, h, notice, redrawing, stack, table } from "ogive/dom.js";
import { ago, count, number } from "ogive/format.js";
import { connection, hasToken, listModels, repeat, setToken } from "ogive/live/api.js";
import { modelPage } from "ogive/live/model.js";

const listMilliseconds = 4000;
const fewModels = 12;

const [links, main, home] = [h("nav", { class: "models", "aria-label": "Models" }), h("main"), stack()];
const state = h("p", { class: "connection", role: "status" }, "connecting");
const search = h("input", { type: "search", placeholder: "Find a model", "aria-label": "Find a model", hidden: true, oninput: drawModels });
const brand = h("a", { class: "brand", href: "#/" }, h("img", { src: "assets/logo.svg", alt: "" }), "ogive");
document.body.append(h("div", { class: "shell" }, h("aside", { class: "sidebar" }, brand, search, links, state), main));

const session = new AbortController();
const [drawLinks, drawHome] = [redrawing(links, modelLinks), redrawing(home, modelTable)];
let models, current;

function drawModels() {
  if (!models) return;
  const found = models.filter(({ model }) => model.includes(search.value.trim().toLowerCase()));
  search.hidden = models.length <= fewModels && !search.value;
  drawLinks(found.map(({ model, target }) => ({ model, target })), current.model);
  drawHome(found.map((m) => ({ ...m, updated: m.updated ? ago(m.updated) : "–" })), models.length);
}

function modelLinks(found, open) {
  return found.map(({ model, target }) =>
    h("a", { href: `#/${model}`, "aria-current": model === open && "page" }, h("b", {}, model), h("small", {}, target.join(" and "))));
}

function modelTable(found, total) {
  const line = ({ model, target, version, rows, updated, held }) => [
    h("a", { href: `#/${model}` }, model),
    target.join(" and "),
    version > 0 ? [`${version} `, held && badge("held", "warn")] : badge("no fit yet", "warn"),
    number(rows.accepted),
    number(rows.rejected),
    updated,
  ];
  const content = total > 0
    ? table(["Model", "Target", "Version", "Rows", "Rejected", "Updated"], found.map(line))
    : empty("No models yet", "Declare one and give it rows. It appears here by itself.",
      h("pre", {}, "ogive dataset flights > flights.csv\nogive create delay --target arr_delay --time scheduled\nogive import delay flights.csv"));
  return [h("header", { class: "title" }, h("h1", {}, "Models"), total > 0 && badge(count(total, "model"))), h("section", { class: "card" }, content)];
}

function route() {
  const [, model = "", tab] = location.hash.match(/^#\/([a-z0-9_-]+)(?:\/(\w+))?/) ?? [];
  if (current?.model !== model) {
    current?.stop.abort();
    const stop = new AbortController();
    const page = model ? modelPage(model, AbortSignal.any([session.signal, stop.signal])) : { element: home };
    current = { model, stop, page };
    document.title = model ? `${model} · ogive` : "ogive";
    fill(main, page.element);
  }
  current.page.open?.(tab);
  drawModels();
}

function askForToken() {
  session.abort();
  const input = h("input", { type: "password", "aria-label": "Token", placeholder: "Token", autocomplete: "current-password", pattern: "\\s*[!-~]+\\s*", required: true });
  const unlock = (event) => {
    event.preventDefault();
    setToken(input.value.trim());
    location.reload();
  };
  fill(main, h("section", { class: "card" }, empty("This server needs its token", "It is kept in this tab only.",
    hasToken() && notice("That token was refused.", "bad"),
    h("form", { onsubmit: unlock }, input, h("button", {}, "Open")))));
  input.focus();
}

connection.onState = (next) => {
  if (session.signal.aborted || state.textContent === next) return;
  fill(state, next).className = `connection ${next}`;
  if (next === "locked") askForToken();
};
addEventListener("hashchange", route, { signal: session.signal });
route();
repeat(listMilliseconds, session.signal, async () => {
  try {
    models = await listModels(session.signal);
    drawModels();
  } catch (error) {
    if (!models) fill(home, notice(error.message, "bad"));
  }
});
