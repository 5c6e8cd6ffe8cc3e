// The reading pane: a note, a document by page, or a thread of mail.

import { attempt, byId, empty, h, icon, moreButton, notice, put, toast, tool } from "./dom.js";
import { neighbourhood } from "./graph.js";
import { patternOf } from "./highlight.js";
import { call, host } from "./host.js";
import { isPicture, picture, prose, scrollToSection, scrollWithin } from "./prose.js";
import { go, openItem, views } from "./router.js";
import { tagChip } from "./search.js";
import { KINDS, counted, fileSize, folderOf, isMail, moment, nameOf } from "./wording.js";

const MOST_PARTS_READ_UNASKED = 20;

views.item = async ({ id, page, section, query }) => {
  if (isPicture(id))
    return { title: nameOf(id), place: folderOf(id), content: h("div.page.prose", {}, await picture(id)) };
  const item = await call("browser_item", { id, page });
  const article = h(item.keeps_breaks ? "article.keeps-breaks" : "article", {});
  put(article, heading(item), properties(item), pager(item), partOf(item, patternOf(query)));
  const rail = !isMail(item.id) && h("aside.rail", { "aria-label": "Links" });
  const firstMatch = article.querySelector("mark:not(.written)");
  const onShown = async () => {
    if (rail)
      neighbourhood(item.id).then(
        (parts) => put(rail, parts),
        (error) => put(rail, notice(error.message)),
      );
    tellModel(item);
    if (item.messages) await readOnUntil(article, () => scrollToMessage(article, item.id));
    else if (section && section !== item.title) await readOnUntil(article, () => scrollToSection(article, section));
    else if (firstMatch) scrollWithin(firstMatch);
  };
  const content = h("div.reader", {}, article, rail);
  return { title: item.title, place: folderOf(item.id), actions: actionsOn(item), content, onShown };
};

function heading(item) {
  const size = item.size_bytes !== undefined && fileSize(item.size_bytes);
  const kind = item.messages && !item.next_cursor ? counted(item.messages.length, "message") : KINDS[item.kind];
  const facts = [kind, moment(item.kind === "note" ? item.date.slice(0, 10) : item.date), size].filter(Boolean);
  const parent =
    item.message && h("button.chip", { onclick: () => openItem(item.message) }, icon("message"), "Its message");
  return h(
    "header",
    {},
    h("h1", { dir: "auto" }, item.title),
    h(
      "div.facts",
      {},
      h("span", {}, facts.join(" · ")),
      item.tags.map((tag) => tagChip(tag)),
      parent,
    ),
    notice(item.notice),
  );
}

function properties(item) {
  const rows = item.properties.map(({ name, html }) => [h("dt", {}, name), h("dd", {}, prose(html))]);
  return rows.length > 0 && h("dl.properties", { "aria-label": "Properties" }, rows);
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

function partOf(item, pattern) {
  const { id, page, next_cursor: cursor } = item;
  const rest = async () => partOf(await call("browser_item", { id, page, cursor }), pattern);
  const blank = !item.properties.length && empty(item.kind, page ? "This page has no text" : "There is no text here");
  return [
    item.messages?.map((message) => mail(message, pattern)) ??
      (item.html.trim() ? prose(item.html, { pattern, tags: item.kind === "note" }) : blank),
    cursor && moreButton("Continue reading", rest),
  ];
}

async function readOnUntil(article, isFound) {
  for (let part = 0; part < MOST_PARTS_READ_UNASKED && article.isConnected && !isFound(); part++) {
    await article.querySelector(":scope > .more")?.onclick();
  }
}

function scrollToMessage(article, id) {
  const message = [...article.querySelectorAll(".mail")].find((mail) => mail.dataset.id === id);
  if (message) scrollWithin(message);
  return message !== undefined;
}

function mail({ id, sender, to, date, html, attachments }, pattern) {
  const nameIn = (address) => address.replace(/\s*<.*>$/, "").replace(/^"|"$/g, "") || address;
  const initial = [...nameIn(sender)][0] ?? "?";
  const avatar = h("span.avatar", { "aria-hidden": "true" }, initial);
  avatar.style.setProperty(
    "--hue",
    [...sender].reduce((hue, letter) => (hue * 31 + letter.codePointAt(0)) % 360, 0),
  );
  const address = sender.match(/<(.*)>$/)?.[1];
  const people = h(
    "div",
    {},
    h("div", {}, h("b", {}, nameIn(sender)), " ", address && h("small", {}, address)),
    to.length > 0 && h("small", { title: to.join(", ") }, `to ${to.map(nameIn).join(", ")}`),
  );
  const files = attachments.map((file) =>
    h("button.chip", { onclick: () => openItem(file.id) }, icon("clip"), file.name),
  );
  return h(
    "section.mail",
    { "data-id": id },
    h("header", {}, avatar, people, h("time", {}, moment(date))),
    prose(html, { pattern, unwrap: true }),
    files.length > 0 && h("div.chips", {}, files),
  );
}

function actionsOn(item) {
  const ask = h("button.button.primary", { "aria-label": "Ask about this", onclick: () => askAbout(item) });
  return [
    item.kind === "note" && tool("history", "Changes to this note", () => go({ view: "history", id: item.id })),
    /^(https?|obsidian):/.test(item.url) &&
      tool(
        "external",
        "Open the original",
        attempt(() => host.openLink(item.url)),
      ),
    host.can.message && put(ask, icon("ask"), h("span", {}, "Ask about this")),
  ];
}

// The message is sent in the user's name, so it holds their words and an id, and none of the item's text.
function askAbout({ id, page }) {
  const send = attempt(async () => {
    const subject = `pkb item ${JSON.stringify(id)}${page ? `, page ${page}` : ""}`;
    await host.say(`${field.value.trim() || "What should I know from this?"}\n\n(About ${subject}.)`);
    bar.remove();
    toast("Sent to the chat.");
  });
  const onkeydown = ({ key, isComposing }) =>
    !isComposing && (key === "Enter" ? send() : key === "Escape" && bar.remove());
  const field = h("input", { "aria-label": "Your question", placeholder: "What should I know from this?", onkeydown });
  const bar = h("div.ask", {}, icon("ask"), field, h("button.button.primary", { onclick: send }, "Send"));
  byId("view").querySelector(".ask")?.remove();
  byId("view").append(bar);
  field.focus({ preventScroll: true });
}

function tellModel({ id }) {
  const content = [{ type: "text", text: `The user has the pkb item ${JSON.stringify(id)} open in the browser.` }];
  // The page works as well when a host refuses this.
  if (host.can.updateModelContext) host.request("ui/update-model-context", { content }).catch(() => {});
}
