// What has happened to a model: its events and its versions.
import { keepInAddress } from "ogive/address.js";
import { badge, card, choices, disclosure, h, redrawing, soft, stack, table } from "ogive/dom.js";
import { count, moment, number, whole } from "ogive/format.js";
import { loading } from "ogive/latest.js";
import { incidentDetail } from "ogive/live/incidents.js";

const kinds = [
  { label: "All", kind: "" },
  { label: "Versions", kind: "updated", tone: "accent" },
  { label: "Drift", kind: "drift", tone: "warn" },
  { label: "Alerts", kind: "alert", tone: "bad" },
  { label: "Rejected rows", kind: "rejected", tone: "warn" },
  { label: "Failures", kind: "failed", tone: "bad" },
];
const pageEvents = 100;
/** A page that was left open starts again from the newest events once it has taken in this many. */
const mostNewEvents = 1000;

/** The server filters the events, so that a flood of one kind hides no other. */
export function activityView(ask) {
  const [fault, body] = [h("div", { class: "fault" }), stack()];
  let info, feed, kind = "", wantsOlder = false;

  const draw = redrawing(body, (events, older, versions) => [
    card({ title: "Events", hint: "The newest first.", action: choices("Kind of event", kinds.map(({ label }) => label), kinds.findIndex((k) => k.kind === kind), choose) },
      events.length > 0 ? h("ol", { class: "events scroll" }, events.toReversed().map(eventLine)) : soft(older ? "None on this page." : "None is kept."),
      older && h("button", { class: "more", onclick: showOlder }, "Older events")),
    card({ title: "Versions", hint: "Those that are kept, and that a rollback can serve again." }, versionTable(versions)),
  ]);

  const load = loading(fault, async () => {
    const name = `${info.epoch} ${kind}`;
    const page = (...pairs) => ask("events", [["kind", kind], ...pairs]);
    if (feed?.name !== name || feed.taken >= mostNewEvents) {
      feed = { name, taken: 0, ...(await page(["limit", pageEvents])) };
    } else if (wantsOlder && feed.before) {
      wantsOlder = false;
      const { events, before } = await page(["limit", pageEvents], ["before", feed.before]);
      feed = { ...feed, before, events: [...events, ...feed.events] };
    } else {
      const { events, after } = await page(["limit", mostNewEvents], ["after", feed.after]);
      feed = { ...feed, after, events: [...feed.events, ...events], taken: feed.taken + events.length };
    }
    draw(feed.events.filter(({ epoch }) => epoch === info.epoch), Boolean(feed.before), info.versions, feed.name);
  });

  function choose(k) {
    kind = kinds[k].kind;
    keepInAddress([["kind", kind]]);
    load();
  }

  function showOlder() {
    wantsOlder = true;
    load();
  }

  return {
    element: stack(fault, body),
    open: (params) => (kind = kinds.find((k) => k.kind === params.get("kind"))?.kind ?? ""),
    show: (_, next) => ((info = next), load()),
  };
}

function eventLine({ number: n, kind, time, message, alert, rejected }) {
  const mark = alert?.state === "resolved" ? badge("resolved", "good") : badge(kind, kinds.find((k) => k.kind === kind)?.tone);
  const text = alert ? disclosure(message, () => incidentDetail(alert)) : h("p", {}, rejected ? faults(rejected) : message);
  return h("li", { "data-key": n }, mark, text, h("time", { datetime: time }, moment(time)));
}

function faults({ rows, values, causes }) {
  const totals = [rows && `${count(rows, "row")} left out`, values && `${count(values, "value")} taken as missing`];
  const line = ({ field, cause, count: n, various, seq, row }) => h("small", { class: "soft" },
    `${field || "message"}: ${cause}${various ? ", and others like it" : ""} (${count(n, "time")}, first at index ${row} of message ${seq})`);
  return [totals.filter(Boolean).join(", and "), causes?.map(line)];
}

function versionTable(versions) {
  if (versions.length === 0) return soft("None yet.");
  return table(["Version", "Since", "Why", "Rows", "Fit took", "Size"], versions.map((v, i) => [
    [`${v.version} `, i === 0 && badge("served", "good")],
    moment(v.time),
    v.restores ? `${v.reason} to ${v.restores}` : v.reason,
    whole(v.rows),
    `${number(v.seconds)} s`,
    `${whole(v.bytes / 1000)} kB`,
  ]), { style: "unbroken" });
}
