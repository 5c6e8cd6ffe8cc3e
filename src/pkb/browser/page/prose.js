// Shows HTML that the server has sanitised, and makes its links, tags and pictures work.

import { h, icon, setChildren, toast, toastOnError } from "./dom.js";
import { host } from "./host.js";
import { scrollWithin } from "./parts.js";
import { isPicture, picture } from "./pictures.js";
import { linkToRoute, route } from "./router.js";
import { tagChip } from "./search.js";

export function prose(html) {
  const root = h("div.prose", {});
  root.innerHTML = html;
  root.querySelectorAll("a[href]").forEach(wireLink);
  root.querySelectorAll("a.footnote").forEach(wireFootnote);
  root.querySelectorAll("[data-file]").forEach(showFile);
  for (const base of root.querySelectorAll("[data-base]")) setChildren(base, h("embedded-base", {})); // See bases.js.
  for (const tag of root.querySelectorAll("[data-tag]"))
    tag.replaceWith(setChildren(tagChip(tag.dataset.tag), ...tag.childNodes));
  return root;
}

// The server leaves two kinds of address: one outside, and a fragment such as #id=...&section=... or #missing=...
function wireLink(link) {
  const address = link.getAttribute("href");
  const isExternal = !address.startsWith("#");
  const fields = new URLSearchParams(isExternal ? "" : address.slice(1));
  const { id, section, missing, line, page } = Object.fromEntries(fields);
  link.title = [link.title, isExternal ? address : id].filter(Boolean).join("\n");
  if (isExternal) link.classList.add("external");
  else link.classList.add(missing ? "missing" : "internal");
  if (!isExternal && !missing)
    return linkToRoute(link, {
      view: "item",
      id: id ?? route.id,
      section,
      line: line && Number(line),
      page: page && Number(page),
    });
  link.onclick = link.onauxclick = toastOnError(async (event) => {
    if (event.button > 1) return;
    event.preventDefault();
    if (isExternal) await host.openLink(address);
    else toast(`Nothing is called “${missing}” yet.`);
  });
}

/** Makes a footnote and its reference scroll to each other. If the other's part is not loaded, the link is followed. */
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
