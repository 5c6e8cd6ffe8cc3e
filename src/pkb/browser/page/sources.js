// Which source an id belongs to. It is `source:path`, or only the path in the first source, whose names may hold a
// colon too. So it takes the names of the sources to tell.

import { h, icon } from "./dom.js";

let sourceNames;

export const noteSources = (names) => (sourceNames = names);

const prefixOf = (id) => sourceNames?.find((name) => id.startsWith(`${name}:`));
export const pathOf = (id) => (prefixOf(id) ? id.slice(id.indexOf(":") + 1) : id);
/** The first source goes without saying. */
export const sourceOf = (id) => prefixOf(id) !== sourceNames?.[0] && prefixOf(id);

export function sourceTag(id) {
  return sourceOf(id) && [h("bdi.source", { title: "Source" }, icon("source"), sourceOf(id)), " "];
}

export const shownId = (id) => [sourceTag(id), pathOf(id)];
