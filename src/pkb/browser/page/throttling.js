// Throttles the work that follows each change, since a base may change all the time.

/** While a base keeps changing, as during its first indexing, the page rests this many times as long as it works. */
export const REST_PER_WORK = 3;

/**
 * Wraps `work` so that runs never overlap and each is followed by a rest. Calls in the meantime lead to one more run.
 */
export function throttled(work) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    while (isWanted) {
      isWanted = false;
      const started = performance.now();
      // Errors can be ignored: polling.js reports a lost connection, and announces a change when it is back.
      await work().catch(() => {});
      await new Promise((resume) => setTimeout(resume, REST_PER_WORK * (performance.now() - started)));
    }
    isRunning = false;
  };
}
