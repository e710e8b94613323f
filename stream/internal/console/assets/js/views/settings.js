// The settings of Explore: a Map from the name of each control that is set to its value.

/** The controls that replace a part of the time. */
export const isTimePart = ({ kind }) => ["hour", "weekday", "week"].includes(kind);

export const typicalSettings = (controls) => new Map(controls.filter(({ typical }) => typical >= 0).map((c) => [c.name, c.stops[c.typical]]));

/** Returns the settings with one control changed. "" unsets it. The moment is that of the answer on show. */
export function moved(settings, controls, control, value, moment) {
  const next = new Map(settings);
  if (value) next.set(control.name, value);
  else next.delete(control.name);
  if (control.kind === "time") for (const part of controls.filter(isTimePart)) next.delete(part.name);
  // A part replaces that of a time that is written down, so that the question stays the same tomorrow.
  const time = controls.find(({ kind }) => kind === "time");
  if (value && isTimePart(control) && moment && !next.has(time.name)) next.set(time.name, moment.time);
  return next;
}

/** Splits settings into those that the controls can show, and the others. */
export function sift(settings, controls) {
  const byName = new Map(controls.map((control) => [control.name, control]));
  const fits = ([name, value]) => {
    const { kind, stops, partial, key } = byName.get(name) ?? {};
    if (kind === "number" || kind === "hour") return Number.isFinite(Number(value));
    return kind === "category" || kind === "weekday" ? partial || key || stops.includes(value) : Boolean(kind);
  };
  return [new Map([...settings].filter(fits)), [...settings].filter((setting) => !fits(setting))];
}

/** Returns the typical settings, but for the first change among the given ones that a report has recorded. */
export function oneMoved(settings, controls) {
  const typical = typicalSettings(controls);
  const recorded = ({ name, stops, fixed }) => !fixed && settings.get(name) !== typical.get(name) && (!settings.has(name) || stops.includes(settings.get(name)));
  const control = controls.find(recorded);
  return control ? moved(typical, controls, control, settings.get(control.name)) : typical;
}

/** The [field, value] pairs that a query needs to ask what the settings did, at the moment of their answer. */
export function askedRow(settings, controls, moment) {
  const plain = controls.filter((c) => settings.has(c.name) && c.kind !== "time" && !isTimePart(c));
  return [...plain.map(({ name }) => [name, settings.get(name)]), ...(moment?.fields ?? [])];
}
