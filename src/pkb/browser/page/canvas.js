// Shows a canvas, either as cards and arrows or as its text in reading order.

import { documentBody } from "./documents.js";
import { h, notice, svg } from "./dom.js";
import { Unreachable, call } from "./host.js";
import { prose } from "./prose.js";
import { refresh } from "./router.js";
import { viewport } from "./viewport.js";

const NARROW_PIXELS = 620;

export async function canvasBody(item, route, memory) {
  memory.isList ??= innerWidth <= NARROW_PIXELS;
  const onclick = () => {
    memory.isList = !memory.isList;
    refresh();
  };
  const toggle = h("button.button", { onclick, "aria-pressed": String(memory.isList) }, "Read as a list");
  if (memory.isList) return [h("div.board-tools", {}, toggle), await documentBody(item, route, memory)];
  try {
    const { board, tools } = boardOf(await wholeCanvas(item.id, route.matches), item.line, route.matches, memory);
    return [h("div.board-tools", {}, toggle, tools), board];
  } catch (error) {
    if (error instanceof Unreachable) throw error;
    return [notice(error.message), await documentBody(item, route, memory)];
  }
}

async function wholeCanvas(id, query, cursor) {
  const canvas = await call("browser_canvas", { id, query, cursor });
  if (!canvas.next_cursor) return canvas;
  const { cards, edges } = await wholeCanvas(id, query, canvas.next_cursor);
  return { ...canvas, cards: canvas.cards.concat(cards), edges: canvas.edges.concat(edges) };
}

function boardOf({ width, height, cards, edges }, line, query, memory) {
  const labelled = edges.filter(({ label }) => label);
  const labels = labelled.map((edge) => h("div.edge-label", { style: styleOf(edge) }, prose(edge.label)));
  const elements = [...cards.map(cardOf), ...labels];
  const arrows = edges.map((edge) =>
    svg("g", { style: styleOf(edge) }, svg("path", { d: edge.curve }), svg("path", { d: edge.heads, class: "heads" })),
  );
  const plane = h("div.plane", {}, svg("svg", { width, height, "aria-hidden": "true" }, arrows), elements);
  const atLine = [...cards, ...labelled].findLastIndex((shape) => shape.line <= line);
  const matches = elements.slice(Math.max(atLine, 0)).map((element) => element.querySelector("mark.match"));
  return viewport(plane, { width, height, wanted: query ? matches.find(Boolean) : elements[atLine] }, memory);
}

function cardOf(card) {
  const heading = card.label && h("header", {}, prose(card.label));
  const text = card.html && h("div.words", { "data-key": `card ${card.line}` }, prose(card.html));
  return h(card.is_group ? "div.group" : "div.card", { style: styleOf(card) }, heading, text);
}

/** The server has checked these numbers and colours. */
function styleOf({ x, y, width, height, color }) {
  const size = width ? `width:${width}px;height:${height}px;` : "";
  return `left:${x}px;top:${y}px;${size}--tone:${color ?? "var(--faint)"}`;
}
