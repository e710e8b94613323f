// The command that asks what a view shows.
import { h, soft } from "ogive/dom.js";

const quoted = (word) => (/^[\p{L}\p{N}_.,:=+/@%-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** The model is the words that name it, and the row is [field, value] pairs. */
export function command(verb, model, row, flags = []) {
  const [unnameable] = row.find(([name]) => name.includes("=")) ?? [];
  if (unnameable) return soft(`No command can set “${unnameable}”, since its name holds an equals sign. A query over HTTP or NATS can.`);
  const fields = row.map(([name, value]) => `${name}=${value}`);
  // After --, a field that starts with a dash is not taken for a flag.
  const rest = fields.some((field) => field.startsWith("-")) ? [...flags, "--", ...fields] : [...fields, ...flags];
  return h("pre", { class: "command" }, ["ogive", verb, ...model, ...rest].map((word, i) => [i > 0 && " ", h("span", {}, quoted(word))]));
}
