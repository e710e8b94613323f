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
