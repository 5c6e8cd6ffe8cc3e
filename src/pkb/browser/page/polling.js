// Keeps the page current. It polls, because a chat does not pass the server's notifications on to the page.

import { byId, messageText, setChildren } from "./dom.js";
import { REST_PER_WORK } from "./throttling.js";
import { askRevision, firstRevision } from "./revision.js";
import { announce, refresh } from "./router.js";

const PAUSE_MILLISECONDS = 500;
const PAUSE_WHEN_LOST_MILLISECONDS = 1500;
let seenRevision;
let isInSight = true;

export async function pollForChanges() {
  new IntersectionObserver((entries) => (isInSight = entries.at(-1).isIntersecting)).observe(document.body);
  seenRevision = await revisionOrWarning(firstRevision());
  announce("changed");
  let work = 0;
  while (true) {
    const pause = seenRevision === null ? PAUSE_WHEN_LOST_MILLISECONDS : PAUSE_MILLISECONDS;
    await new Promise((resume) => setTimeout(resume, Math.max(pause, REST_PER_WORK * work)));
    work = isInSight && !document.hidden ? await catchUpWithBase() : 0;
  }
}

/** Refreshes the page if the base has changed, and returns how many milliseconds that took. */
async function catchUpWithBase() {
  const before = seenRevision;
  seenRevision = await revisionOrWarning(askRevision());
  if (!seenRevision || seenRevision === before) return 0;
  const started = performance.now();
  announce("changed");
  await refresh();
  return performance.now() - started;
}

/** Returns the revision. If pkb cannot be reached, it shows a warning and returns null. */
async function revisionOrWarning(asked) {
  try {
    const revision = await asked;
    setChildren(byId("connection"));
    return revision;
  } catch (error) {
    const warning = messageText("p", `What you see may be out of date. ${error.message}`);
    // Setting the same warning again would make a screen reader repeat it.
    if (warning.textContent !== byId("connection").textContent) setChildren(byId("connection"), warning);
    return null;
  }
}
