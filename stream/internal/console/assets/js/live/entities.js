// A model's entities. The server searches, sorts and pages them, so there may be very many.
import { address, keepInAddress, prefixed } from "ogive/address.js";
import { badge, card, h, redrawing, searchBox, soft, stack, table } from "ogive/dom.js";
import { count, keyText, moment, number, percent, whole } from "ogive/format.js";
import { loading } from "ogive/latest.js";

const pageKeys = 50;

/** Each order of the server starts with what most needs a look, which may be the least or the greatest. */
const orders = [
  { sort: "key", label: "Key", rising: true },
  { sort: "incident", label: "Incident" },
  { sort: "coverage", label: "90% coverage", rising: true },
  { sort: "drift", label: "Latest drift" },
  { sort: "crps", label: "CRPS" },
  { sort: "rows", label: "Rows scored" },
];

export function entitiesView(model, ask) {
  const [fault, finder, body] = [h("div", { class: "fault" }), h("div"), h("div")];
  let description, page = { search: "", sort: "key", reverse: false, offset: 0 };

  const drawFinder = redrawing(finder, (search) => searchBox("Find a key", search, (text) => turn({ search: text })));
  const draw = redrawing(body, ({ keys, total }, { offset }, view) => {
    if (total === 0) return soft(page.search ? "No key holds that text." : "No row has been scored yet. Each entity appears with its first.");
    const step = (label, to) => h("button", { disabled: to < 0 || to >= total, onclick: () => turn({ offset: to }) }, label);
    return [
      table([...orders.map(heading), "Last scored"], keys.map((scores) => entityLine(model, view, scores)), { keys: keys.map(({ key }) => keyText(key)), style: "unbroken" }),
      h("div", { class: "pager" },
        soft(`${whole(offset + 1)} to ${whole(offset + keys.length)} of ${count(total, "entity", "entities")}`),
        total > pageKeys && h("div", { class: "choices" }, step("Previous", offset - pageKeys), step("Next", offset + pageKeys))),
    ];
  });

  const load = loading(fault, async () => {
    const asked = page;
    const found = await ask("keys", [...Object.entries(asked), ["limit", pageKeys]]);
    if (asked.offset > 0 && asked.offset >= found.total) turn({});
    else draw(found, asked, description.history ? "forecast" : "explore");
  });

  function heading({ sort, label, rising = false }) {
    const current = sort === page.sort;
    return h("th", { "aria-sort": current && (rising === page.reverse ? "descending" : "ascending") },
      h("button", { onclick: () => turn({ sort, reverse: current && !page.reverse }) }, label));
  }

  function turn(change) {
    page = { ...page, offset: 0, ...change };
    drawFinder(page.search);
    body.querySelector(".scroll")?.scrollTo({ top: 0 });
    keepInAddress(Object.entries(page));
    load();
  }

  function open(params) {
    const sort = orders.find((order) => order.sort === params.get("sort"))?.sort ?? "key";
    const offset = pageKeys * Math.max(0, Math.floor(params.get("offset") / pageKeys) || 0);
    page = { search: params.get("search") ?? "", sort, reverse: params.has("reverse"), offset };
  }

  function show(explorer) {
    description = explorer.description;
    drawFinder(page.search);
    return load();
  }

  const hint = "Coverage and CRPS are over each entity’s last 200 rows or so. Choose a heading to sort by it.";
  return { element: stack(fault, card({ title: "Entities", hint, action: finder }, body)), open, show };
}

function entityLine(model, view, { key, rows, last, coverage, crps, drift, incident }) {
  const link = (tab, prefix, ...content) => h("a", { href: address(`/${model}/${tab}`, prefixed(prefix, Object.entries(key))) }, content);
  const scored = (text) => (rows > 0 ? text : "–");
  return [
    link(view, view === "explore" ? "set" : "key", keyText(key)),
    incident ? link("incidents", "key", badge(incident.what, "bad")) : "–",
    scored(percent(coverage)),
    drift ? h("span", { title: drift.message }, badge(drift.what, "warn"), ` at row ${whole(drift.row)}`) : "–",
    scored(number(crps)),
    whole(rows),
    scored(moment(last)),
  ];
}
