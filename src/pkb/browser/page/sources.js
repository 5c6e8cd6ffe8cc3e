// Tells which source an id belongs to. An id is `source:path`, or only the path in the first source. A path may hold a
// colon too, so this needs the names of the sources.

import { h, icon } from "./dom.js";

let sourceNames;

export const setSourceNames = (names) => (sourceNames = names);

const prefixOf = (id) => sourceNames?.find((name) => id.startsWith(`${name}:`));
export const pathOf = (id) => (prefixOf(id) ? id.slice(id.indexOf(":") + 1) : id);
/** Returns the name of an id's source, or a falsy value for the first source, which is never named. */
export const sourceOf = (id) => prefixOf(id) !== sourceNames?.[0] && prefixOf(id);

export function sourceTag(id) {
  return sourceOf(id) && [h("bdi.source", { title: "Source" }, icon("source"), sourceOf(id)), " "];
}

export const shownId = (id) => [sourceTag(id), pathOf(id)];
