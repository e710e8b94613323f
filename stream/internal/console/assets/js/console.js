// The live console: the list of models, and the page that the address names.
import { readAddress } from "ogive/address.js";
import { badge, empty, fill, h, notice, redraw, redrawing, searchBox, stack, table } from "ogive/dom.js";
import { ago, count, list, whole } from "ogive/format.js";
import { hasToken, listModels, repeat, session, setToken } from "ogive/live/api.js";
import { modelPage } from "ogive/live/model.js";

const listMilliseconds = 2500;
/** A server that takes longer than this to list its models is said not to answer. */
const slowMilliseconds = 4000;
const fewModels = 12;

const [links, page, home] = [h("nav", { class: "models", "aria-label": "Models" }), h("div"), stack()];
const [state, outage] = [h("p", { class: "connection", role: "status" }, "connecting"), h("div", { class: "fault outage" })];
const search = Object.assign(searchBox("Find a model", "", drawModels), { hidden: true });
const brand = h("a", { class: "brand", href: "#/" }, h("img", { src: "assets/logo.svg", alt: "" }), "ogive");
document.body.append(h("div", { class: "shell" }, h("aside", { class: "sidebar" }, brand, search, links, state), h("main", {}, outage, page)));

const [drawLinks, drawHome] = [redrawing(links, modelLinks), redrawing(home, modelTable)];
let models, current;

function drawModels() {
  if (!models) return;
  const found = models.filter(({ model }) => model.includes(search.value.trim().toLowerCase()));
  search.hidden = models.length <= fewModels && !search.value;
  drawLinks(found.map(({ model, target, incidents }) => ({ model, target, incidents })), current.model);
  drawHome(found.map((m) => ({ ...m, updated: m.updated ? ago(m.updated) : "–" })), models.length);
}

function modelLinks(found, open) {
  return found.map(({ model, target, incidents }) =>
    h("a", { href: `#/${model}`, "data-key": model, "aria-current": model === open && "page", title: `${model}: ${list(target)}` },
      h("b", {}, model), h("small", {}, list(target)), incidents > 0 && badge(count(incidents, "incident"), "bad")));
}

function modelTable(found, total) {
  const line = ({ model, target, version, rows, updated, held, incidents }) => [
    [h("a", { href: `#/${model}` }, model), " ", incidents > 0 && h("a", { href: `#/${model}/incidents` }, badge(count(incidents, "incident"), "bad"))],
    list(target),
    version > 0 ? [`${version} `, held && badge("held", "warn")] : badge("no fit yet", "warn"),
    whole(rows.accepted),
    whole(rows.rejected),
    updated,
  ];
  const content = total > 0
    ? table(["Model", "Target", "Version", "Rows", "Rejected", "Updated"], found.map(line), { keys: found.map(({ model }) => model), style: "listing" })
    : empty("No models yet", "Declare one and give it rows. It appears here by itself.",
      h("pre", {}, "ogive dataset flights > flights.csv\nogive create delay --target arr_delay --time scheduled\nogive import delay flights.csv"));
  return [h("header", { class: "title" }, h("h1", {}, "Models"), total > 0 && badge(count(total, "model"))), h("section", { class: "card" }, content)];
}

function route() {
  const [, model = "", tab] = readAddress().path.match(/^\/([a-z0-9_-]+)(?:\/(\w+))?/) ?? [];
  if (current?.model !== model) {
    current?.stop.abort();
    const stop = new AbortController();
    current = { model, stop, page: model ? modelPage(model, AbortSignal.any([session.signal, stop.signal])) : { element: home } };
    document.title = model ? `${model} · ogive` : "ogive";
    fill(page, current.page.element);
  }
  current.page.open?.(tab);
  drawModels();
}

/** Any state but "live" has a cause, which stands above what may now be out of date. */
function showState(name, cause) {
  if (session.signal.aborted && name !== "locked") return;
  redraw(state, name);
  state.className = `connection ${name}`;
  redraw(outage, cause && notice(`${cause} ${models ? "What is shown may be out of date. " : ""}Trying again…`, "bad"));
}

function askForToken() {
  showState("locked");
  const input = h("input", { type: "password", "aria-label": "Token", placeholder: "Token", autocomplete: "current-password", required: true });
  const fault = h("div", { class: "fault" }, hasToken() && notice("That token was refused.", "bad"));
  const unlock = (event) => {
    event.preventDefault();
    if (setToken(input.value)) location.reload();
    else redraw(fault, notice("A token has only visible ASCII characters, and no spaces. Check what was pasted.", "bad"));
  };
  fill(page, h("section", { class: "card" }, empty("This server needs its token", "It is kept in this tab only.",
    fault, h("form", { onsubmit: unlock }, input, h("button", {}, "Open")))));
  input.focus();
}

session.signal.addEventListener("abort", askForToken);
addEventListener("hashchange", route, { signal: session.signal });
route();
// The list needs the way to the server, the server and its storage, so it alone decides the state.
repeat(listMilliseconds, session.signal, async () => {
  const slow = setTimeout(showState, slowMilliseconds, "not answering", "The server is not answering.");
  try {
    models = await listModels(session.signal);
    showState("live");
    drawModels();
  } catch (error) {
    showState("offline", error.message);
  }
  clearTimeout(slow);
});
