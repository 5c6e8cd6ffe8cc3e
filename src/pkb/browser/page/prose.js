// Shows HTML that the server has sanitised, and adds what Obsidian adds to Markdown.

import { attempt, h, put, toast } from "./dom.js";
import { host } from "./host.js";
import { isPicture, picture } from "./pictures.js";
import { leadTo, route } from "./router.js";
import { tagChip } from "./search.js";

const CALLOUT = /^\[!([\w-]+)\][+-]?[ \t]*(.*)\n?/;
const INLINE_TAG = /(?<=^|\s)#((?=[\d/_-]*\p{L})[\p{L}\p{N}\p{M}/_-]+)/u;
const WRAPPED_LINE_END = /(?<=[^\n]{60})(\n)/;

export function prose(html, { tags, unwrap } = {}) {
  const root = h("div.prose", { dir: "auto" });
  root.innerHTML = html;
  root.querySelectorAll("blockquote").forEach(asCallout);
  for (const table of root.querySelectorAll("table"))
    table.insertAdjacentElement("beforebegin", h("div.wide", {})).append(table);
  root.querySelectorAll("a[href]").forEach(wireLink);
  rewriteText(
    root,
    "code, .math",
    alternating(/==([^=\s][^=]*)==/, (text) => h("mark.written", {}, text)),
  );
  if (unwrap)
    rewriteText(
      root,
      "pre",
      alternating(WRAPPED_LINE_END, () => " "),
    );
  if (tags)
    rewriteText(
      root,
      "code, a, .math",
      alternating(INLINE_TAG, (tag) => tagChip(tag)),
    );
  return root;
}

function alternating(pattern, wrap) {
  return (text) => text.split(pattern).map((part, index) => (index % 2 ? wrap(part) : part));
}

function rewriteText(root, except, rewrite) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    const parts = rewrite(node.data);
    if (parts.length > 1 && !node.parentElement.closest(except)) node.replaceWith(put(new DocumentFragment(), parts));
  }
}

function asCallout(quote) {
  const opening = quote.firstElementChild?.firstChild;
  const [whole, type, title] = opening?.data?.match(CALLOUT) ?? [];
  if (!whole) return;
  opening.data = opening.data.slice(whole.length);
  quote.dataset.callout = type.toLowerCase();
  quote.prepend(h("strong.callout-title", {}, title || type[0].toUpperCase() + type.slice(1).toLowerCase()));
}

// The server leaves two kinds of address: http(s), and a fragment such as #id=...&section=... or #missing=...
function wireLink(link) {
  const address = link.getAttribute("href");
  const isExternal = !address.startsWith("#");
  const { id, section, missing } = isExternal ? {} : Object.fromEntries(new URLSearchParams(address.slice(1)));
  link.title = isExternal ? address : (id ?? "");
  link.classList.add(isExternal ? "external" : missing ? "missing" : "internal");
  link.onclick = link.onauxclick = attempt(async (event) => {
    if (event.button > 1) return;
    event.preventDefault();
    if (isExternal) await host.openLink(address);
    else toast(`Nothing is called “${missing}” yet.`);
  });
  if (!isExternal && !missing) leadTo(link, { view: "item", id: id ?? route.id, section });
  if (link.matches(".embed") && id && isPicture(id)) whenInSight(link, () => showPicture(link, id));
}

function whenInSight(element, action) {
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    action();
  });
  observer.observe(element);
}

async function showPicture(link, id) {
  try {
    link.replaceWith(await picture(id, link.textContent));
  } catch (error) {
    link.title = error.message;
  }
}
