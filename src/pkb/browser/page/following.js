// Keeps the page current. It asks, because a chat passes no notification of the server on to its page.

import { byId, put, sentence } from "./dom.js";
import { REST_PER_WORK } from "./pacing.js";
import { askRevision, firstRevision } from "./revision.js";
import { announce, refresh } from "./router.js";

const PAUSE_MILLISECONDS = 500;
const PAUSE_WHEN_LOST_MILLISECONDS = 1500;
let seenRevision;
let isInSight = true;

export async function followChanges() {
  new IntersectionObserver((entries) => (isInSight = entries.at(-1).isIntersecting)).observe(document.body);
  seenRevision = await orWarning(firstRevision());
  announce("changed");
  let work = 0;
  while (true) {
    const pause = seenRevision === null ? PAUSE_WHEN_LOST_MILLISECONDS : PAUSE_MILLISECONDS;
    await new Promise((resume) => setTimeout(resume, Math.max(pause, REST_PER_WORK * work)));
    work = isInSight && !document.hidden ? await catchUpWithBase() : 0;
  }
}

/** Gives the milliseconds that it took. */
async function catchUpWithBase() {
  const before = seenRevision;
  seenRevision = await orWarning(askRevision());
  if (!seenRevision || seenRevision === before) return 0;
  const started = performance.now();
  announce("changed");
  await refresh();
  return performance.now() - started;
}

/** Null while pkb cannot be reached, which the page then says. */
async function orWarning(asked) {
  try {
    const revision = await asked;
    put(byId("connection"));
    return revision;
  } catch (error) {
    const warning = sentence("p", `What you see may be out of date. ${error.message}`);
    // A screen reader would read it out each time.
    if (warning.textContent !== byId("connection").textContent) put(byId("connection"), warning);
    return null;
  }
}
