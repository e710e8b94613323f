// The part of the address after #. It is a path and, after ?, the settings of a view.
import { latest } from "ogive/latest.js";

/** Browsers ignore a page that rewrites its address more often. */
const pauseMilliseconds = 100;

export function readAddress() {
  const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  return { path, params: new URLSearchParams(query) };
}

/** Spells a path with [name, value] pairs. Those without a value are left out. */
export function address(path, pairs = []) {
  const query = String(new URLSearchParams(pairs.filter(([, value]) => value)));
  return `#${path}${query && "?"}${query}`;
}

/** Gives [name, value] pairs a prefix, so that no field is taken for another setting. */
export const prefixed = (prefix, pairs) => [...pairs].map(([name, value]) => [`${prefix}.${name}`, value]);

export function unprefixed(prefix, params) {
  return [...params].filter(([name]) => name.startsWith(`${prefix}.`)).map(([name, value]) => [name.slice(prefix.length + 1), value]);
}

let wanted;
const write = latest(async () => {
  // The reader may have gone elsewhere meanwhile.
  if (location.hash !== wanted.from || wanted.from === wanted.to) return;
  history.replaceState(null, "", wanted.to);
  await new Promise((resolve) => setTimeout(resolve, pauseMilliseconds));
});

/** Puts settings in the address, without adding to the browser's history. */
export function keepInAddress(pairs) {
  wanted = { from: location.hash, to: address(readAddress().path, pairs) };
  write();
}
