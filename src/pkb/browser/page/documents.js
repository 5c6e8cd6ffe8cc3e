// Shows a document as text or as a picture, one page at a time if it has pages.

import { byId, emptyState, h, iconButton, section } from "./dom.js";
import { saveButton } from "./originals.js";
import { textInParts } from "./parts.js";
import { isPicture, picture } from "./pictures.js";
import { prose } from "./prose.js";
import { amendRoute, link, refresh } from "./router.js";

export async function documentBody(item, route, memory) {
  const hasText = item.parts > 1 || item.html.trim() !== "";
  const text = () => textInParts(item, route, (memory.text ??= {}), prose);
  if (item.format === "pdf" && item.pages) {
    const shape = memory.shape ?? (hasText ? "Text" : "Picture");
    const bar = h("div.page-bar", {}, pager(item, memory), shapeSwitch(shape, memory));
    if (shape === "Picture") return [bar, sheet(item, memory)];
    return [bar, hasText ? await text() : emptyState("document", "This page has no text")];
  }
  if (item.format === "image" || isPicture(item.title)) {
    const bar = item.pages > 1 && h("div.page-bar", {}, pager(item, memory));
    return [bar, sheet(item, memory), hasText && section("Text in the picture", await text())];
  }
  if (hasText) return text();
  if (item.first_item) {
    const first = link({ view: "item", id: item.first_item }, "a.button", {}, "Open the first item");
    return emptyState("folder", "It holds items of its own", first);
  }
  return emptyState("document", "There is no text to show", item.size_bytes !== undefined && saveButton(item));
}

function sheet({ id, title, page }, memory) {
  const shown = picture(id, { page, alt: page ? `Page ${page} of ${title}` : title });
  const onclick = () => {
    memory.isFullSize = !memory.isFullSize;
    zoom.ariaPressed = memory.isFullSize;
  };
  const zoom = h("button", { title: "Full size", "aria-pressed": String(!!memory.isFullSize), onclick }, shown);
  return h("figure.sheet", { "data-key": "sheet" }, zoom);
}

function pager({ page, pages }, memory) {
  if (pages === 1) return null;
  const turnTo = (number) => {
    if (Number.isNaN(number)) return;
    delete memory.text;
    amendRoute({ page: Math.min(Math.max(number, 1), pages), line: undefined, section: undefined });
    byId("view").scrollTop = 0;
    refresh();
  };
  const previous = iconButton("left", "Previous page", () => turnTo(page - 1));
  const next = iconButton("right", "Next page", () => turnTo(page + 1));
  previous.disabled = page === 1;
  next.disabled = page === pages;
  const onchange = ({ target }) => turnTo(Math.round(target.valueAsNumber));
  const field = h("input", { type: "number", min: 1, max: pages, value: page, "aria-label": "Page", onchange });
  return h("div.pager", {}, previous, "Page", field, `of ${pages}`, next);
}

function shapeSwitch(current, memory) {
  const choice = (shape) => {
    const onclick = () => {
      memory.shape = shape;
      refresh();
    };
    return h("button", { "aria-pressed": String(shape === current), onclick }, shape);
  };
  return h("div.pager.shapes", { role: "group", "aria-label": "Show the page as" }, choice("Text"), choice("Picture"));
}
