// A document: its text, by page where it has pages.

import { empty, h, tool } from "./dom.js";
import { textInParts } from "./parts.js";
import { isPicture, picture } from "./pictures.js";
import { prose } from "./prose.js";
import { openItem } from "./router.js";

export async function documentBody(item, route, memory) {
  if (isPicture(item.id)) return h("div.prose", {}, await picture(item.id));
  const blank = empty("document", item.page ? "This page has no text" : "There is no text here");
  return [pager(item), item.html.trim() ? await textInParts(item, route, memory, prose) : blank];
}

function pager({ id, page, pages }) {
  if (!(pages > 1)) return null;
  const turnTo = (number) => number >= 1 && number <= pages && openItem(id, { page: number });
  const [previous, next] = [
    tool("left", "Previous page", () => turnTo(page - 1)),
    tool("right", "Next page", () => turnTo(page + 1)),
  ];
  [previous.disabled, next.disabled] = [page === 1, page === pages];
  const onchange = ({ target }) => turnTo(Math.round(target.valueAsNumber));
  const field = h("input", { type: "number", min: 1, max: pages, value: page, "aria-label": "Page", onchange });
  return h("div.pager", {}, previous, "Page", field, `of ${pages}`, next);
}
