// Work that each change to the base asks for, when changes may come all the time.

/** While a base changes all the time, as in its first index, the page rests this many times as long as it works. */
export const REST_PER_WORK = 3;

/** It runs once at a time, and rests longer than it has worked. Calls in the meantime count as one. */
export function paced(work) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    for (isRunning = true; isWanted;) {
      isWanted = false;
      const started = performance.now();
      // The page says by itself that it has lost pkb, and announces a change once that is back.
      await work().catch(() => {});
      await new Promise((resume) => setTimeout(resume, REST_PER_WORK * (performance.now() - started)));
    }
    isRunning = false;
  };
}
