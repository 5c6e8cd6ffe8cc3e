// Shows a note's links: a small graph of its neighbours, and the lines that link to it.

import { h, messageText, section, svg } from "./dom.js";
import { call } from "./host.js";
import { paged } from "./paging.js";
import { link, linkToRoute } from "./router.js";
import { sourceOf, sourceTag } from "./sources.js";
import { nameOf } from "./formatting.js";

const MOST_NEIGHBOURS = 10;
const LONGEST_LABEL = 19;
const NODE_SPACING = 42;

export async function neighbourhood(id, memory) {
  const links = await call("browser_links", { id });
  const backlinks = await paged(memory, "More backlinks", async (cursor) => {
    const { backlinks, next_cursor } = cursor ? await call("browser_links", { id, cursor }) : links;
    return { rows: backlinks.map(backlinkRows), cursor: next_cursor };
  });
  return [
    graphOf(id, links),
    section("Backlinks", links.backlinks.length ? backlinks : h("p.quiet", {}, "No note links here.")),
    links.indexing && h("p.quiet", {}, "Still indexing, so some links may be missing."),
    links.notice && messageText("p.quiet", links.notice),
  ];
}

function backlinkRows({ id, mentions, more }) {
  const rows = mentions.map(({ line, text }, index) => {
    const name = index === 0 && h("b", {}, sourceTag(id), nameOf(id));
    return link({ view: "item", id, line }, "a.backlink", { title: id }, name, h("span", { dir: "auto" }, text));
  });
  return [rows, more > 0 && h("small", {}, `and ${more.toLocaleString()} more in this note`)];
}

function graphOf(id, { backlinks, outgoing }) {
  const [from, to] = [backlinks.map((backlink) => backlink.id), outgoing];
  const all = [...new Set([...from, ...to])].filter((other) => other !== id);
  if (!all.length) return null;
  const half = MOST_NEIGHBOURS / 2;
  const shown = all.length > MOST_NEIGHBOURS ? [...all.slice(0, half), ...all.slice(-half)] : all;
  const perSide = Math.ceil(shown.length / 2);
  const height = 36 + NODE_SPACING * Math.max(perSide, 2);
  const nodes = shown.map((other, index) => ({ id: other, ...placeOf(index, shown.length, perSide) }));
  const edges = nodes.map(({ id: other, x, y }) =>
    svg("path", { d: `M0 0C${x / 2} 0 ${x / 3} ${y} ${x} ${y}`, class: to.includes(other) ? "edge" : "edge incoming" }),
  );
  const drawing = svg(
    "svg",
    { class: "graph", viewBox: `-130 ${-height / 2 + 6} 260 ${height}`, role: "group", "aria-label": "Linked notes" },
    edges,
    svg("circle", { class: "halo", r: 11 }),
    svg("circle", { class: "centre", r: 6 }),
    nodes.map(graphNode),
  );
  const rest = all.length - shown.length;
  return section("Graph", drawing, rest > 0 && h("p.quiet", {}, `and ${rest.toLocaleString()} more`));
}

// Places the nodes on a left and a right arc, at even vertical steps so that their labels never overlap.
function placeOf(index, count, perSide) {
  const isLeft = index < perSide;
  const side = isLeft ? -1 : 1;
  const rank = isLeft ? index : index - perSide;
  const ranks = isLeft ? perSide : count - perSide;
  const offset = rank - (ranks - 1) / 2;
  return { x: side * (76 - 3 * offset ** 2), y: NODE_SPACING * offset };
}

function graphNode({ id, x, y }) {
  const name = [...nameOf(id)];
  const label = name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 1).join("")}…` : name.join("");
  const node = svg(
    "a",
    { transform: `translate(${x} ${y})`, role: "link", "aria-label": nameOf(id) },
    svg("title", {}, id),
    svg("circle", { r: 4.5 }),
    svg("text", { y: 17 }, label),
    sourceOf(id) && svg("text", { y: 29, opacity: 0.7 }, `in ${sourceOf(id)}`),
  );
  return linkToRoute(node, { view: "item", id });
}
