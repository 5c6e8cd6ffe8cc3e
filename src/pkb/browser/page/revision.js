// The revision of the base. Nothing is shown before there is one, so that each later change makes it differ.

import { call } from "./host.js";
import { noteSources } from "./sources.js";

const PATIENCE_SECONDS = 8;
let firstAsked;

export async function askRevision() {
  const { revision, sources } = await call("browser_revision", {}, PATIENCE_SECONDS);
  noteSources(sources);
  return revision;
}

/** After a failure it is asked for again. */
export function firstRevision() {
  return (firstAsked ??= askRevision().catch((error) => {
    firstAsked = null;
    throw error;
  }));
}
