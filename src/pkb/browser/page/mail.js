// Shows a mail thread. It opens at one message, and loads the others as they near the screen.

import { h, icon, notice } from "./dom.js";
import { call } from "./host.js";
import { saveTool } from "./originals.js";
import { inParts, textInParts } from "./parts.js";
import { isPicture, picture } from "./pictures.js";
import { prose } from "./prose.js";
import { link } from "./router.js";
import { dateAndTime } from "./formatting.js";

const NAMES_IN_SIGHT = 4;

export function threadBody(item, route, memory) {
  const card = async (message) => {
    const isOpened = message.id === item.id;
    const text = await textOfMessage(message, route, isOpened && (memory.text ??= {}));
    return mailCard(message, text, isOpened);
  };
  const load = async (part) => {
    const thread =
      part === item.part ? item : await call("browser_messages", { id: item.id, part, query: route.matches });
    return h("div", {}, await Promise.all(thread.messages.map(card)));
  };
  return inParts({ ...item, version: item.count }, memory, load, ["Earlier messages", "Later messages"]);
}

/**
 * Renders a message's text. Only the opened message has a `memory`, and loads its further parts on scrolling. If the
 * others did too, a long one would keep the reader from reaching the next.
 */
async function textOfMessage(message, route, memory) {
  const { id, part, parts } = message;
  const { html } = message.lacks_html ? await call("browser_part", { id, part, query: route.matches }) : message;
  if (!html) return h("p.quiet", {}, "This message has no text.");
  if (memory) return textInParts({ id, html, part, parts }, route, memory, prose);
  return [prose(html), parts > 1 && link({ view: "item", id }, "a.button.more", {}, "Read all of this message")];
}

function mailCard(message, text, isOpened) {
  const { id, sender, subject } = message;
  const address = sender.match(/<(.*)>$/)?.[1];
  const from = h(
    "div",
    {},
    h("b", { dir: "auto" }, nameIn(sender) || "No sender"),
    " ",
    address && h("small", {}, address),
  );
  const date = h("time", {}, message.undated ? "No date" : dateAndTime(message.date));
  const files = message.attachments.map((file) =>
    h(
      "span.attachment",
      {},
      link({ view: "item", id: file.id }, "a", {}, icon("clip"), file.name),
      saveTool(file, `Save ${file.name}`),
    ),
  );
  return h(
    isOpened ? "section.mail.opened" : "section.mail",
    { "data-id": id },
    h("header", { "data-key": id }, avatarOf(sender), h("div", {}, from, recipientsOf(message)), date),
    subject && h("h2", { dir: "auto" }, subject),
    notice(message.notice),
    text,
    thumbnails(message.attachments),
    files.length > 0 && h("div.chips", {}, files),
  );
}

function thumbnails(attachments) {
  const thumbnail = ({ id, name }) =>
    link({ view: "item", id }, "a", { title: name, "aria-label": `Enlarge ${name}` }, picture(id, { alt: "" }));
  const pictures = attachments.filter(({ name }) => isPicture(name));
  return pictures.length > 0 && h("div.thumbnails", {}, pictures.map(thumbnail));
}

const nameIn = (address) => address.replace(/\s*<.*>$/, "").replace(/^"|"$/g, "") || address;

function avatarOf(sender) {
  const avatar = h("span.avatar", { "aria-hidden": "true" }, [...nameIn(sender)][0] ?? "?");
  const hue = [...sender].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 0);
  avatar.style.setProperty("--hue", hue);
  return avatar;
}

/** Shows the first few names, which unfold to all addresses. Semicolons separate them, as a name may hold a comma. */
function recipientsOf({ id, to, cc, bcc, more_recipients: more }) {
  const fields = Object.entries({ to, cc, bcc }).filter(([, people]) => people.length);
  const inShort = ([label, people]) =>
    `${label} ${people.slice(0, NAMES_IN_SIGHT).map(nameIn).join("; ")}${people.length > NAMES_IN_SIGHT ? "; …" : ""}`;
  return (
    fields.length > 0 &&
    h(
      "details.recipients",
      { "data-key": `recipients ${id}` },
      h("summary", {}, fields.map(inShort).join(" · ")),
      fields.map(([label, people]) => h("p", {}, `${label}: ${people.join("; ")}`)),
      more > 0 && h("p", {}, `The original names ${more.toLocaleString()} more.`),
    )
  );
}
