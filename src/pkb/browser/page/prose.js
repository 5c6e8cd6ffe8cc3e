// Shows HTML that the server has sanitised, and brings its links, tags and pictures to life.

import { attempt, h, icon, put, toast } from "./dom.js";
import { host } from "./host.js";
import { scrollWithin } from "./parts.js";
import { isPicture, picture } from "./pictures.js";
import { leadTo, route } from "./router.js";
import { tagChip } from "./search.js";

export function prose(html) {
  const root = h("div.prose", {});
  root.innerHTML = html;
  root.querySelectorAll("a[href]").forEach(wireLink);
  root.querySelectorAll("a.footnote").forEach(wireFootnote);
  root.querySelectorAll("[data-file]").forEach(showFile);
  for (const base of root.querySelectorAll("[data-base]")) put(base, h("embedded-base", {})); // See bases.js.
  for (const tag of root.querySelectorAll("[data-tag]"))
    tag.replaceWith(put(tagChip(tag.dataset.tag), ...tag.childNodes));
  return root;
}

// The server leaves two kinds of address: one outside, and a fragment such as #id=...&section=... or #missing=...
function wireLink(link) {
  const address = link.getAttribute("href");
  const isExternal = !address.startsWith("#");
  const fields = new URLSearchParams(isExternal ? "" : address.slice(1));
  const { id, section, missing, line, page } = Object.fromEntries(fields);
  link.title = [link.title, isExternal ? address : id].filter(Boolean).join("\n");
  link.classList.add(isExternal ? "external" : missing ? "missing" : "internal");
  if (!isExternal && !missing)
    return leadTo(link, { view: "item", id: id ?? route.id, section, line: line && +line, page: page && +page });
  link.onclick = link.onauxclick = attempt(async (event) => {
    if (event.button > 1) return;
    event.preventDefault();
    if (isExternal) await host.openLink(address);
    else toast(`Nothing is called “${missing}” yet.`);
  });
}

/** Its other end is a scroll away, unless that is in a part which is not shown. */
function wireFootnote(link) {
  const { toFootnote, toReference } = link.dataset;
  const otherEnd = toFootnote ? `[data-to-reference="${toFootnote}"]` : `[data-to-footnote="${toReference}"]`;
  const noteOf = (element) => element.closest(".embedded, .parts") ?? element.closest(".prose");
  const followAddress = link.onclick;
  link.onclick = (event) => {
    const other = [...noteOf(link).querySelectorAll(otherEnd)].find((end) => noteOf(end) === noteOf(link));
    if (!other) return followAddress(event);
    event.preventDefault();
    scrollWithin(other);
    other.focus({ preventScroll: true });
  };
}

function showFile(embed) {
  const { file, width, height } = embed.dataset;
  if (isPicture(file)) embed.replaceWith(picture(file, { alt: embed.textContent, width, height }));
  else embed.prepend(icon("clip"));
}
