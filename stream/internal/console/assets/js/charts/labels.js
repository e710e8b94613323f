// Labels that must fit a width. They are cut between whole characters, as a reader sees them.

const pen = Object.assign(document.createElement("canvas").getContext("2d"), { font: "11.5px Inter, system-ui, sans-serif" });
const characters = (text) => Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);

/** The width in pixels of a text in a chart. */
export const textWidth = (text) => pen.measureText(text).width;

/** Cuts out the middle of a text that is too wide, since names tend to differ at their ends. */
export function shorten(text, width) {
  const all = characters(text);
  let short = text;
  for (let kept = Math.min(all.length - 1, Math.floor(width / 3)); kept > 1 && textWidth(short) > width; kept--) {
    short = `${all.slice(0, Math.floor(kept / 2)).join("")}…${all.slice(-Math.ceil(kept / 2)).join("")}`;
  }
  return short;
}

/** Returns a Map from each text to a label that fits the width, and is like no other. */
export function distinctLabels(texts, width) {
  const labels = new Map();
  for (const [label, alike] of Map.groupBy(texts, (text) => shorten(text, width))) {
    if (alike.length === 1) labels.set(alike[0], label);
    else for (const text of alike) labels.set(text, shorten(whereItDiffers(text, alike), width));
  }
  for (const alike of Map.groupBy(texts, (text) => labels.get(text)).values()) {
    if (alike.length > 1) alike.forEach((text, i) => labels.set(text, `${shorten(text, width - 24)} (${i + 1})`));
  }
  return labels;
}

/** Drops the start and the end that all the texts share, but for a few characters beside the difference. */
function whereItDiffers(text, texts) {
  const context = 4;
  const [own, all] = [characters(text), texts.map(characters)];
  const shared = (at) => own.findIndex((_, i) => all.some((other) => at(other, i) !== at(own, i)));
  const from = Math.max(0, shared((of, i) => of[i]) - context);
  const to = own.length - Math.max(0, shared((of, i) => of.at(-1 - i)) - context);
  return `${from > 0 ? "…" : ""}${own.slice(from, to).join("")}${to < own.length ? "…" : ""}`;
}
