// Lists that come in pages.

import { moreButton } from "./dom.js";
import { remember } from "./router.js";

/**
 * As many pages as were shown before, and a button for the next. `load(cursor)` gives {rows, cursor}.
 * `memory` counts them under `label`, so two lists of one view need two labels or two memories.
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
