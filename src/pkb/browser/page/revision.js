// Asks for the base's revision. Nothing is shown before the first answer, so no later change can be missed.

import { call } from "./host.js";
import { setSourceNames } from "./sources.js";

const REVISION_TIMEOUT_SECONDS = 8;
let firstAsked;

export async function askRevision() {
  const { revision, sources } = await call("browser_revision", {}, REVISION_TIMEOUT_SECONDS);
  setSourceNames(sources);
  return revision;
}

/** Returns the first revision, which is asked for once, or again after a failure. */
export function firstRevision() {
  return (firstAsked ??= askRevision().catch((error) => {
    firstAsked = null;
    throw error;
  }));
}
