// What has happened to a model: its events and its versions.
import { badge, card, choices, h, redrawing, stack, table } from "ogive/dom.js";
import { count, moment, number } from "ogive/format.js";

const kinds = [
  { label: "All" },
  { label: "Versions", kind: "updated", tone: "accent" },
  { label: "Drift", kind: "drift", tone: "warn" },
  { label: "Alerts", kind: "alert", tone: "bad" },
  { label: "Rejected rows", kind: "rejected", tone: "warn" },
  { label: "Failures", kind: "failed", tone: "bad" },
];

/** Returns the view's element, and show(info, events). */
export function activityView() {
  const [log, versions] = [h("div"), h("div")];
  const [drawLog, drawVersions] = [redrawing(log, eventList), redrawing(versions, versionTable)];
  let events, kind;
  const filter = choices(kinds.map(({ label }) => label), (k) => drawLog(events, (kind = kinds[k].kind)));
  const show = (info, all) => {
    events = all.filter(({ epoch }) => epoch === info.epoch);
    drawLog(events, kind);
    drawVersions(info.versions);
  };
  const element = stack(
    card({ title: "Events", hint: "The newest first.", action: filter }, log),
    card({ title: "Versions", hint: "Those that are kept, and that a rollback can serve again." }, versions));
  return { element, show };
}

function eventList(events, kind) {
  const shown = events.filter((event) => !kind || event.kind === kind).reverse();
  if (shown.length === 0) return h("p", { class: "soft" }, "None among the recent events.");
  return h("ol", { class: "events scroll" }, shown.map(eventLine));
}

function eventLine({ kind, time, message, alert, rejected }) {
  const mark = alert?.state === "resolved" ? badge("resolved", "good") : badge(kind, kinds.find((k) => k.kind === kind)?.tone);
  return h("li", {}, mark, h("p", {}, rejected ? faults(rejected) : message), h("time", { datetime: time }, moment(time)));
}

function faults({ rows, values, causes }) {
  const totals = [rows && `${count(rows, "row")} left out`, values && `${count(values, "value")} taken as missing`];
  const line = ({ field, cause, count: n, seq, row }) =>
    h("small", { class: "soft" }, `${field || "message"}: ${cause} (${count(n, "time")}, first at index ${row} of message ${seq})`);
  return [totals.filter(Boolean).join(", and "), causes.map(line)];
}

function versionTable(versions) {
  if (versions.length === 0) return h("p", { class: "soft" }, "None yet.");
  return table(["Version", "Since", "Why", "Rows", "Fit took", "Size"], versions.map((v, i) => [
    [`${v.version} `, i === 0 && badge("served", "good")],
    moment(v.time),
    v.restores ? `${v.reason} to ${v.restores}` : v.reason,
    number(v.rows),
    `${number(v.seconds)} s`,
    `${number(v.bytes / 1000)} kB`,
  ]));
}
