// Which fields moved an answer, and which widened it.
import { bar, h, soft, table, wrapping } from "ogive/dom.js";
import { fixed, within } from "ogive/format.js";

/** The deviation of the answer sets the digits, and keeps a trifling shift from filling its bar. */
export function explanationTable({ base, effects }, sd) {
  if (!effects?.length) return soft("The model uses no fields, so every row gets the same answer.");
  const [low, high] = d3.extent([-sd / 8, sd / 8, ...effects.map(({ shift }) => shift)]);
  const place = d3.scaleLinear([low, high], [0, 1]);
  const decimals = Math.max(0, Math.min(12, 2 - Math.floor(Math.log10(sd || 1))));
  const signed = (shift) => fixed(shift, decimals).replace(/^(?=\d)/, "+");
  const line = ({ field, value, shift, spread }) => [
    [wrapping(field), value != null && ["=", h("wbr"), String(value)]],
    bar(signed(shift), { from: place(0), to: place(shift), origin: place(0), tone: shift < 0 ? "second" : "accent" }),
    `×${fixed(spread)}`,
  ];
  return [soft(`A typical row has a median of ${within(sd)(base)}. From there:`), table(["Field", "Moves it by", "Widens it by"], effects.map(line), { style: "bars" })];
}
