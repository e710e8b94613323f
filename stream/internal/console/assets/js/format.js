// Numbers and times as people read them. What is absent shows as a dash.

const absent = "–";
const minus = (text) => text.replace(/^-/, "−");

/** Three significant digits, or every digit before the point. */
export function number(value) {
  if (!Number.isFinite(value)) return absent;
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e12)) return minus(value.toExponential(2));
  const digits = size >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return minus(value.toLocaleString("en", { ...digits, signDisplay: "negative" }));
}

/** A formatter for values that lie about spread apart, with the digits to tell them apart. */
export function resolving(spread) {
  const decimals = 1 - Math.floor(Math.log10(spread / 2));
  if (!(decimals >= 0 && decimals <= 12)) return number;
  const format = new Intl.NumberFormat("en", { maximumFractionDigits: decimals, signDisplay: "negative" });
  return (value) => (Number.isFinite(value) ? minus(format.format(value)) : absent);
}

export const fixed = (value, decimals = 2) => (Number.isFinite(value) ? minus(value.toFixed(decimals)) : absent);
export const percent = (share) => (Number.isFinite(share) ? `${(100 * share).toFixed(1)}%` : absent);
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const range = (low, high, format = number) => `${format(low)} to ${format(high)}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const sentence = (text) => text && `${capital(text)}.`;
export const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export function moment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

const units = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];

/** How long ago a time was, such as "3 minutes ago". */
export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  const [unit, length] = units.find(([, length]) => seconds >= length) ?? [];
  return unit ? `${count(Math.floor(seconds / length), unit)} ago` : "just now";
}

/** The targets, and what they are conditioned on. */
export function formula({ targets, features, rows }) {
  return `${targets.join(" and ")} given ${count(features.length, "feature")}, fitted to ${count(rows, "row")}`;
}
