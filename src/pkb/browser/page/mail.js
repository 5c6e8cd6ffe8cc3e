// A thread of mail.

import { h, icon } from "./dom.js";
import { call } from "./host.js";
import { paged } from "./paging.js";
import { prose } from "./prose.js";
import { openItem } from "./router.js";
import { moment } from "./wording.js";

export function threadBody(item, route, memory) {
  return paged(memory, "Later messages", async (cursor) => {
    const thread = cursor ? await call("browser_item", { id: item.id, cursor }) : item;
    return { rows: thread.messages.map((message) => mail(message, item.id)), cursor: thread.next_cursor };
  });
}

function mail({ id, sender, to, date, html, attachments }, openedId) {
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
    id === openedId ? "section.mail.opened" : "section.mail",
    { "data-id": id },
    h("header", {}, avatar, people, h("time", {}, moment(date))),
    prose(html),
    files.length > 0 && h("div.chips", {}, files),
  );
}
