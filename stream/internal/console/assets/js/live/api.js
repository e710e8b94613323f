// The console's calls to the server that served it. None stays open, since all
// the pages of one server share a browser's six connections to it.
import { sentence } from "ogive/format.js";

const tokenKey = "ogive-token";
const timeoutMilliseconds = 15000;

/** Ends when the server asks for a token. */
export const session = new AbortController();

/** The token lasts as long as the tab. It travels in a header, never in an address or a cookie. */
export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;

/** Takes a token, even one pasted with the header around it. Reports whether a header can carry it. */
export function setToken(pasted) {
  const token = pasted.trim().replace(/^(["'])(.*)\1$/, "$2").replace(/^(authorization:\s*)?bearer\s+/i, "");
  const sendable = /^[!-~]+$/.test(token);
  if (sendable) sessionStorage.setItem(tokenKey, token);
  return sendable;
}

async function call(path, { signal, ...options }) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(tokenKey)}` } : {};
  const timeout = AbortSignal.timeout(timeoutMilliseconds);
  const outage = (message) => Object.assign(new Error(timeout.aborted ? "The server is not answering." : message), { outage: true });
  const response = await fetch(path, { ...options, headers, signal: AbortSignal.any([signal, timeout]) }).catch(() => {
    throw outage("The server cannot be reached.");
  });
  const body = await response.json().catch(() => undefined);
  if (response.ok && body) return body;
  if (!body?.error?.code) throw outage(`Something other than ogive answered, with status ${response.status}.`);
  if (response.status === 401) session.abort();
  throw Object.assign(new Error(sentence(body.error.message)), { code: body.error.code });
}

/** Returns get(path, [name, value] pairs) and post(path, body), which end at the signal. Pairs without a value are left out. */
export function caller(signal) {
  return {
    get: (path, pairs = []) => call(`${path}?${new URLSearchParams(pairs.filter(([, value]) => value))}`, { signal }),
    post: (path, body) => call(path, { method: "POST", body: JSON.stringify(body), signal }),
  };
}

/** Runs a task now and after each pause, until the signal. It rests while the tab is hidden. */
export async function repeat(milliseconds, signal, task) {
  while (!signal.aborted) {
    await task();
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

export async function listModels(signal) {
  const models = [];
  let after = "";
  do {
    const page = await caller(signal).get("v1/models", [["after", after]]);
    models.push(...page.models);
    after = page.next;
  } while (after);
  return models;
}
