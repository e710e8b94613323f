import { notice, redraw } from "ogive/dom.js";

/**
 * Wraps an async task so that one call runs at a time. Calls made meanwhile
 * merge into a single further run: a dragged slider never builds a queue.
 */
export function latest(task) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await task();
      }
    } finally {
      running = false;
    }
  };
}

/** Is latest for a task that asks the server. The fault element says why the last run failed. */
export function loading(fault, task) {
  return latest(async () => {
    try {
      await task();
      redraw(fault);
    } catch (error) {
      redraw(fault, notice(error.message, "bad"));
    }
  });
}
