// Numbers and times as people read them. A figure has the digits that the
// commands print for it. What is absent shows as a dash.

const absent = "–";
const spelling = (spell) => (value, ...more) => (Number.isFinite(value) ? spell(value, ...more).replace(/^-/, "−") : absent);

function significant(value, digits) {
  const rounded = Number(value.toPrecision(digits));
  return rounded !== 0 && (Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 1e15) ? rounded.toExponential() : String(rounded);
}

/** Four significant digits, or every digit before the point. */
export const number = spelling((value) => (Math.abs(value) >= 1e4 && Math.abs(value) < 1e15 ? value.toFixed(0) : significant(value, 4)));

/** A formatter for values that lie about spread apart, with the digits to tell them apart. */
export const within = (spread) => spelling((value) => {
  const extra = Math.log10(Math.abs(value) / spread);
  return extra > 2 && spread < 100 ? significant(value, 3 + Math.floor(Math.min(extra, 12))) : number(value);
});

/** About the deviation of a band, whose central 90% is some three deviations wide. */
export const deviationOf = (band) => (band[4] - band[0]) / 3;

/** A round value, such as a tick or a point mass, in full. A year gets no comma. */
export const exact = spelling((value) => (Math.abs(value) >= 1e5 && Math.abs(value) < 1e15
  ? value.toLocaleString("en", { maximumSignificantDigits: 15 })
  : significant(value, 14)));

export const whole = spelling((n) => Math.round(n).toLocaleString("en"));
export const fixed = spelling((value, decimals = 2) => value.toFixed(decimals).replace(/^-(?=[0.]+$)/, ""));
export const tau = (value) => fixed(value, 3);
export const percent = spelling((share) => `${(100 * share).toFixed(1)}%`);
export const count = (n, noun, plural = `${noun}s`) => `${whole(n)} ${n === 1 ? noun : plural}`;
export const range = (low, high, format = number) => `${format(low)} to ${format(high)}`;
export const list = (items) => new Intl.ListFormat("en-GB").format(items);
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const sentence = (text) => text && `${capital(text)}${text.endsWith(".") ? "" : "."}`;
export const keyText = (key) => Object.entries(key ?? {}).map(([field, value]) => `${field}=${value}`).join(" ");

/** The first few of total items. */
export function some(items, few, total = items.length) {
  const shown = items.slice(0, few);
  return shown.join(", ") + (total > shown.length ? ` and ${whole(total - shown.length)} more` : "");
}

export function moment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

/** An event time as its own clock read it, wherever the reader is. */
export const wallClock = (time) => time.replace(/(Z|[+-]\d\d:\d\d)$/, "").replace("T", " ").replace(/( 00:00)?:00$/, "");

const units = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];

/** How long ago a time was, such as "3 minutes ago". */
export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  const [unit, length] = units.find(([, length]) => seconds >= length) ?? [];
  return unit ? `${count(Math.floor(seconds / length), unit)} ago` : "just now";
}

/** The targets, and what they are conditioned on. */
export function formula({ targets, features, rows }) {
  return `${targets.length > 6 ? some(targets, 4) : list(targets)} given ${count(features.length, "feature")}, fitted to ${count(rows, "row")}`;
}
