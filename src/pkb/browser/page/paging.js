// Loads lists that come in pages.

import { moreButton } from "./dom.js";
import { remember } from "./router.js";

/**
 * Loads as many pages as were shown before, and adds a button for the next. `load(cursor)` returns {rows, cursor}.
 *
 * `memory` counts the pages under `label`, so two lists in one view need different labels or different memories.
 */
export async function paged(memory, label, load) {
  const pages = [await load()];
  while (pages.length < memory[label] && pages.at(-1).cursor) pages.push(await load(pages.at(-1).cursor));
  const buttonAfter = (count, cursor) =>
    cursor &&
    moreButton(label, async () => {
      const next = await load(cursor);
      remember(memory, { [label]: count + 1 });
      return [next.rows, buttonAfter(count + 1, next.cursor)];
    });
  return [pages.map(({ rows }) => rows), buttonAfter(pages.length, pages.at(-1).cursor)];
}
