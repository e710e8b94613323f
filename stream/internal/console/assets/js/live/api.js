// The console's calls to the server that served it.

const tokenKey = "ogive-token";
const retryMilliseconds = 2000;

/** Hears "live", "offline" or "locked" after each call. */
export const connection = { onState() {} };

/** The token lasts as long as the tab. It travels in a header, never in an address or a cookie. */
export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;
export const setToken = (token) => sessionStorage.setItem(tokenKey, token);

async function send(path, options) {
  const headers = { ...options.headers, ...(hasToken() && { Authorization: `Bearer ${sessionStorage.getItem(tokenKey)}` }) };
  const response = await fetch(path, { ...options, headers }).catch((cause) => {
    if (!options.signal?.aborted) connection.onState("offline");
    throw new Error("The server cannot be reached. Trying again…", { cause });
  });
  connection.onState(response.status === 401 ? "locked" : "live");
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: { message: `The server answered with status ${response.status}.` } }));
  throw Object.assign(new Error(error.message), { code: error.code });
}

export const get = async (path, signal) => (await send(path, { signal })).json();
export const post = async (path, body, signal) => (await send(path, { method: "POST", body: JSON.stringify(body), signal })).json();

/** Runs a task now and after each pause, until the signal. It rests while the tab is hidden. */
export async function repeat(milliseconds, signal, task) {
  while (!signal.aborted) {
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    } else {
      await task();
      await new Promise((resolve) => setTimeout(resolve, milliseconds));
    }
  }
}

/**
 * Passes on a model's recent and future events. EventSource cannot send a
 * token, so this reads the stream itself. A hidden tab lets its stream go,
 * since a browser has only six connections to a server, and catches up later.
 */
export function follow(model, signal, onEvent) {
  const headers = {};
  let attempt;
  document.addEventListener("visibilitychange", () => document.hidden && attempt?.abort(), { signal });
  const read = async () => {
    attempt = new AbortController();
    const response = await send(`v1/events?model=${model}&last=200`, { headers, signal: AbortSignal.any([signal, attempt.signal]) });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", part; !(part = await reader.read()).done; ) {
      const frames = (rest + part.value).split("\n\n");
      rest = frames.pop();
      for (const line of frames.flatMap((frame) => frame.split("\n"))) {
        if (line.startsWith("id: ")) headers["Last-Event-ID"] = line.slice(4);
        if (line.startsWith("data: ")) onEvent(JSON.parse(line.slice(6)));
      }
    }
  };
  // A broken stream is reopened; the sidebar and the page's other calls report why.
  repeat(retryMilliseconds, signal, () => read().catch(() => {}));
}

export async function listModels(signal) {
  const models = [];
  let after = "";
  do {
    const page = await get(`v1/models?after=${after}`, signal);
    models.push(...page.models);
    after = page.next;
  } while (after);
  return models;
}
