// The item view: an item's heading and links, around a body that depends on its format.

import { askButton, tellModel } from "./asking.js";
import { baseBody, isBase } from "./bases.js";
import { canvasBody } from "./canvas.js";
import { documentBody } from "./documents.js";
import { emptyState, h, icon, iconButton, notice } from "./dom.js";
import { neighbourhood } from "./graph.js";
import { call } from "./host.js";
import { threadBody } from "./mail.js";
import { originalActions } from "./originals.js";
import { scrollToLine, scrollWithin, textInParts } from "./parts.js";
import { prose } from "./prose.js";
import { go, link, views } from "./router.js";
import { tagChip } from "./search.js";
import { KINDS, counted, dateAndTime, fileSize, folderOf, isMail, nameOf } from "./formatting.js";

/** The function that builds the body, by format or else by kind: `async (item, route, memory) => content`. */
const BODIES = { note: noteBody, message: threadBody, document: documentBody, canvas: canvasBody };

views.item = async (route, memory) => {
  const { id, page, line, section, matches } = route;
  const { sighting } = memory;
  const item = await call("browser_item", { id, page, line, section, query: matches, exact: true, sighting });
  if (item.is_gone) return goneView(item, memory.title);
  Object.assign(memory, { sighting: item.sighting, title: item.title });
  const body = isBase(item) ? baseBody : (BODIES[item.format] ?? BODIES[item.kind]);
  const [text, rail] = await Promise.all([body(item, route, memory), linksPanel(item, memory)]);
  const article = h(item.keeps_breaks ? "article.keeps-breaks" : "article", {}, heading(item), text);
  const onShown = ({ isFirst }) => {
    tellModel(item);
    if (!isFirst) return;
    const message = article.querySelector(".mail.opened");
    if (message) scrollWithin(message);
    scrollToLine(message ?? article, item.line);
  };
  const content = h("div.reader", {}, article, rail);
  // A note's title may be only the first of its headings.
  const title = item.kind === "note" ? nameOf(item.id) : item.title;
  // A file that is being written may be empty for a moment.
  const isInterim = item.kind === "note" && isBlank(item) && !item.properties.length;
  return { id: item.id, title, place: folderOf(item.id), actions: actionsOn(item), content, onShown, isInterim };
};

/** Shows that an item is missing. The view is interim, since some editors remove a file for a moment as they save. */
function goneView({ id, notice: caveat, has_history }, lastTitle = "Mail") {
  const name = isMail(id) ? lastTitle : nameOf(id);
  const gone = emptyState(
    "alert",
    `“${name}” is not here`,
    h("p", {}, "It has been deleted or moved, or the settings exclude it."),
    notice(caveat),
    has_history && link({ view: "history", id }, "a.button", {}, icon("history"), "Its history"),
  );
  return { title: name, place: folderOf(id), content: h("div.page", { role: "alert" }, gone), isInterim: true };
}

async function linksPanel({ id }, memory) {
  if (isMail(id)) return null;
  const parts = await neighbourhood(id, memory).catch((error) => notice(error.message));
  return h("aside.rail", { "aria-label": "Links" }, parts);
}

function heading(item) {
  const size = item.size_bytes !== undefined && fileSize(item.size_bytes);
  const kind = item.messages ? counted(item.count, "message") : KINDS[item.kind];
  const date = item.undated ? "No date" : dateAndTime(item.kind === "note" ? item.date.slice(0, 10) : item.date);
  const facts = [kind, date, size].filter(Boolean);
  const tags = item.tags.map((tag) => tagChip(tag));
  const parent = item.message && link({ view: "item", id: item.message }, "a.chip", {}, icon("message"), "Its message");
  return h(
    "header",
    {},
    h("h1", { dir: "auto" }, item.title),
    h("div.facts", {}, h("span", {}, facts.join(" · ")), tags, parent),
    notice(item.notice),
  );
}

const isBlank = ({ parts, html }) => parts === 1 && !html.trim();

async function noteBody(item, route, memory) {
  const rows = item.properties.map(({ name, html }) => [h("dt", {}, name), h("dd", {}, prose(html))]);
  const properties = rows.length > 0 && h("dl.properties", { "aria-label": "Properties" }, rows);
  if (isBlank(item)) return properties || emptyState("note", "There is no text to show");
  return [properties, await textInParts(item, route, memory, prose)];
}

function actionsOn(item) {
  return [
    item.kind === "note" && iconButton("history", "Changes to this note", () => go({ view: "history", id: item.id })),
    originalActions(item),
    askButton(item),
  ];
}
