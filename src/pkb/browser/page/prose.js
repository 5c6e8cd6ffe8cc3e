// Shows HTML that the server has sanitised, and adds what Obsidian adds to Markdown.

import { attempt, byId, h, put, toast } from "./dom.js";
import { marked } from "./highlight.js";
import { call, host } from "./host.js";
import { openItem } from "./router.js";
import { tagChip } from "./search.js";
import { isMail } from "./wording.js";

const CALLOUT = /^\[!([\w-]+)\][+-]?[ \t]*(.*)\n?/;
const INLINE_TAG = /(?<=^|\s)#((?=[\d/_-]*\p{L})[\p{L}\p{N}\p{M}/_-]+)/u;
const WRAPPED_LINE_END = /(?<=[^\n]{60})(\n)/;
const PICTURE = /\.(png|jpe?g|gif|webp|avif|bmp|svg)$/i;

export function prose(html, { pattern, tags, unwrap } = {}) {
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
  if (pattern) rewriteText(root, "button", (text) => marked(text, pattern));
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
    else if (missing) toast(`Nothing is called “${missing}” yet.`);
    else if (id) openItem(id, { section });
    else scrollToSection(link.closest("article"), section);
  });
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

export const isPicture = (id) => PICTURE.test(id) && !isMail(id);

/** A label such as `200` or `200x100` is a size, as in Obsidian. */
export async function picture(id, label = id) {
  let part = await call("browser_picture", { id });
  let src = part.data_url;
  while (part.next_cursor) {
    part = await call("browser_picture", { id, cursor: part.next_cursor });
    src += part.data_url;
  }
  const width = label.match(/^(\d+)(?:x\d+)?$/)?.[1];
  return h("img", { src, alt: width ? id : label, width });
}

async function showPicture(link, id) {
  try {
    link.replaceWith(await picture(id, link.textContent));
  } catch (error) {
    link.title = error.message;
  }
}

const comparable = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/** Takes `Heading`, `Parent#Child`, a slug or a footnote's label, and says whether it is there. */
export function scrollToSection(root, name) {
  const places = [...root.querySelectorAll(".prose :is(h1, h2, h3, h4, h5, h6, .footnote-definition-label)")];
  const wanted = [name, name.split("#").pop()].map(comparable);
  const place = places.find((candidate) => wanted.includes(comparable(candidate.textContent)));
  if (!place) return false;
  const follows = (mark) => place.compareDocumentPosition(mark) & Node.DOCUMENT_POSITION_FOLLOWING;
  scrollWithin(place, [...root.querySelectorAll("mark:not(.written)")].find(follows));
  return true;
}

/** Brings `start` to the top, unless that would hide `wanted`, or it is in plain sight already. */
export function scrollWithin(start, wanted = start) {
  // scrollIntoView would also scroll the chat around the page.
  const pane = byId("view");
  const depthOf = (element) => element.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  const sight = 0.7 * pane.clientHeight;
  if (!start.isConnected || (depthOf(start) >= 0 && depthOf(wanted) < sight)) return;
  pane.scrollTop += depthOf(wanted) - depthOf(start) < sight ? depthOf(start) - 16 : depthOf(wanted) - sight / 2;
}
