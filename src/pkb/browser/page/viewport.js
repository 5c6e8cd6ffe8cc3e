// Pans and zooms a large drawing. The browser scrolls it, so keys, touch and the wheel work as they do elsewhere.

import { h, iconButton } from "./dom.js";

const ZOOM_STEP = 1.3;
const MOST_ZOOM = 2;
const ZOOM_ON_WANTED = 0.8;
const LEAST_LEGIBLE_ZOOM = 0.65;
const ZOOM_OF_KEY = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP, 0: 0 };

/** Builds the viewport, centred on the `wanted` element. With none, it fits all of `plane` if that is still legible. */
export function viewport(plane, { width, height, wanted }, memory) {
  const sheet = h("div", { style: `--width:${width}px;--height:${height}px;--zoom:${memory.zoom ?? 0}` }, plane);
  const board = h("div.board", { tabindex: 0, role: "group", "aria-label": "Canvas", "data-key": "board" }, sheet);
  const fitting = () => Math.min(1, (board.offsetWidth - 4) / width, (board.offsetHeight - 4) / height);
  const setZoom = (zoom) => sheet.style.setProperty("--zoom", (memory.zoom = zoom));

  /** Zooms, and keeps the point at `x` and `y` where it is. A factor of 0 fits the whole drawing. */
  const zoomBy = (factor, { x, y } = centreOf(board)) => {
    const before = sheet.getBoundingClientRect();
    setZoom(Math.max(fitting(), Math.min(memory.zoom * factor, MOST_ZOOM)));
    const after = sheet.getBoundingClientRect();
    const growth = after.width / before.width;
    board.scrollBy(after.x + (x - before.x) * growth - x, after.y + (y - before.y) * growth - y);
  };

  board.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key in ZOOM_OF_KEY && !ctrlKey && !metaKey) zoomBy(ZOOM_OF_KEY[key]);
  };
  board.ondblclick = (event) => zoomBy(Math.max(1, 1 / memory.zoom), event);
  board.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomBy(ZOOM_STEP ** Math.max(-1, Math.min(-event.deltaY / 30, 1)), event);
  };
  board.onpointerdown = ({ target, pointerId }) => target.closest(".card, a") || board.setPointerCapture(pointerId);
  board.onpointermove = ({ pointerId, pointerType, movementX, movementY }) => {
    if (pointerType === "mouse" && board.hasPointerCapture(pointerId)) board.scrollBy(-movementX, -movementY);
  };
  new ResizeObserver(() => {
    if (memory.zoom || !board.isConnected) return;
    setZoom(Math.max(fitting(), wanted ? ZOOM_ON_WANTED : LEAST_LEGIBLE_ZOOM));
    const first = wanted ?? plane.querySelector(".card");
    if (!first) return;
    const cardText = first.closest(".words");
    if (cardText) centreOn(first, cardText);
    centreOn(first, board);
  }).observe(board);

  const tools = [
    iconButton("minus", "Zoom out", () => zoomBy(1 / ZOOM_STEP)),
    iconButton("plus", "Zoom in", () => zoomBy(ZOOM_STEP)),
    iconButton("expand", "Fit", () => zoomBy(0)),
  ];
  return { board, tools };
}

function centreOf(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}

function centreOn(element, pane) {
  const [wanted, centre] = [centreOf(element), centreOf(pane)];
  const zoom = pane.getBoundingClientRect().width / pane.offsetWidth;
  pane.scrollBy((wanted.x - centre.x) / zoom, (wanted.y - centre.y) / zoom);
}
