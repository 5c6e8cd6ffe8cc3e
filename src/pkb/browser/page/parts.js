// An item's text, which comes in parts as they near the screen, and the way to a line in it.

import { attempt, byId, h, put } from "./dom.js";
import { call } from "./host.js";
import { depthIn } from "./place.js";
import { remember } from "./router.js";

const MOST_PARTS_SHOWN = 12;
const LOADED_AHEAD = "1500px";
/** Of the pane's height. What is lower than this is not in plain sight. */
const PLAIN_SIGHT = 0.7;

/**
 * `text` is {id, page, version, html, part, parts}: one of its parts, from 0, and their number. `render` makes an
 * element of a part's HTML. `memory` keeps which parts are shown.
 */
export function textInParts(text, { matches }, memory, render) {
  const { id, page } = text;
  const load = async (part) => {
    const { html } = part === text.part ? text : await call("browser_part", { id, page, part, query: matches });
    return render(html);
  };
  return inParts(text, memory, load, ["Earlier text", "Continue reading"]);
}

/** Begins with `part`. `loadPart` gives an element for each, and the labels are those of the buttons at both ends. */
export async function inParts({ part, parts, version }, memory, loadPart, [earlierLabel, laterLabel]) {
  if (memory.version !== undefined && memory.version !== version) widenForEdit(memory, part, parts - memory.parts);
  Object.assign(memory, { version, parts });
  let last = Math.min(memory.last ?? part, parts - 1);
  let first = Math.max(0, Math.min(memory.first ?? part, last));
  const load = async (number) => whenAtTop(await loadPart(number), () => (memory.atTop = number));
  const numbers = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  const shown = h("div.parts", {}, await Promise.all(numbers.map(load)));

  /** A neighbour of those that are shown joins them, and any other takes their place. */
  const add = async (number) => {
    if (first <= number && number <= last) return;
    const element = await load(number);
    if (!shown.isConnected) return;
    if (number === first - 1) prepend(element);
    else if (number === last + 1) append(element);
    else {
      put(shown, element);
      first = last = number;
    }
    remember(memory, { first, last });
    showEdges();
  };
  const prepend = (element) => {
    holdStill(shown.firstChild, () => shown.prepend(element));
    first--;
    if (shown.childElementCount <= MOST_PARTS_SHOWN) return;
    shown.lastChild.remove();
    last--;
  };
  const append = (element) => {
    shown.append(element);
    last++;
    if (shown.childElementCount <= MOST_PARTS_SHOWN) return;
    holdStill(element, () => shown.firstChild.remove());
    first++;
  };
  const showEdges = () => {
    holdStill(shown, () => (earlier.hidden = first === 0));
    later.hidden = last === parts - 1;
  };

  // One at a time, so that a neighbour is still one when it has come.
  let turn = Promise.resolve();
  const inTurn = (wanted) => (turn = turn.catch(() => {}).then(() => add(wanted())));
  const earlier = edge(earlierLabel, () => inTurn(() => Math.max(first - 1, 0)));
  const later = edge(laterLabel, () => inTurn(() => Math.min(last + 1, parts - 1)));
  shown.reach = (isEnd) => inTurn(() => (isEnd ? parts - 1 : 0));
  showEdges();
  return parts > 1 ? [earlier, shown, later] : shown;
}

/** The text that was being read has stayed where it was, or has moved by about as many parts as were `added`. */
function widenForEdit(memory, part, added) {
  const { atTop = part, first = part, last = part } = memory;
  const reach = Math.max(-MOST_PARTS_SHOWN, Math.min(added, MOST_PARTS_SHOWN));
  const [from, to] = [atTop + Math.min(reach, 0) - 1, atTop + Math.max(reach, 0) + 1];
  const hasRoom = Math.max(last, to) - Math.min(first, from) < MOST_PARTS_SHOWN;
  memory.first = hasRoom ? Math.min(first, from) : from;
  memory.last = hasRoom ? Math.max(last, to) : to;
}

function whenAtTop(element, action) {
  const onSight = (entries) => entries.at(-1).isIntersecting && action();
  new IntersectionObserver(onSight, { root: byId("view"), rootMargin: "0px 0px -99%" }).observe(element);
  return element;
}

/** A thread's parts hold those of its messages. */
async function scrollToEnd(pane, isEnd) {
  await pane.querySelector(".parts").reach(isEnd);
  await [...pane.querySelectorAll(".parts .parts")].at(isEnd ? -1 : 0)?.reach(isEnd);
  pane.scrollTop = isEnd ? pane.scrollHeight : 0;
}

// The browser's own Home and End stop where the parts that are loaded do.
byId("view").onkeydown = attempt(async (event) => {
  const { key, target, currentTarget: pane } = event;
  const hasMore = pane.querySelector(".edge:not([hidden])");
  if (!hasMore || !["Home", "End"].includes(key) || target.matches("input, select")) return;
  event.preventDefault();
  await scrollToEnd(pane, key === "End");
});

/** A button that presses itself when it nears the screen. After a failure it waits for the reader. */
function edge(label, extend) {
  const press = attempt(async () => {
    if (button.disabled) return;
    button.disabled = true;
    await extend().finally(() => (button.disabled = false));
    observer.unobserve(button);
    observer.observe(button);
  });
  const button = h("button.button.more.edge", { onclick: press }, label);
  const onSight = (entries) => entries.at(-1).isIntersecting && press();
  const observer = new IntersectionObserver(onSight, { root: byId("view"), rootMargin: LOADED_AHEAD });
  observer.observe(button);
  return button;
}

/** Keeps `element` where it is on the screen while `change` adds or removes something above it. */
function holdStill(element, change) {
  const pane = byId("view");
  const depth = depthIn(pane, element);
  change();
  if (element.isConnected) pane.scrollTop += depthIn(pane, element) - depth;
}

/** Goes to the block that holds `line`, or with no line to the first match. */
export function scrollToLine(root, line) {
  const blocks = line ? [...root.querySelectorAll("[data-line]")] : [];
  const block = blocks.findLast((candidate) => Number(candidate.dataset.line) <= line);
  const match = (line ? block : root)?.querySelector("mark.match");
  const wanted = match ?? block;
  if (!wanted) return;
  block?.classList.add("target");
  scrollWithin(block ?? match, wanted);
  if (match) scrollSideways(root, match);
}

/** In a wide table, or a long line of code. */
function scrollSideways(root, element) {
  for (let box = element.parentElement; box !== root; box = box.parentElement) {
    const [wanted, frame] = [element.getBoundingClientRect(), box.getBoundingClientRect()];
    if (wanted.left < frame.left || wanted.right > frame.right)
      box.scrollLeft += wanted.left - frame.left - frame.width / 2;
  }
}

/** Unfolds `wanted`, and brings `start` near the top, unless that would hide `wanted` or it is in plain sight. */
export function scrollWithin(start, wanted = start) {
  for (let fold = wanted.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  // scrollIntoView would also scroll the chat around the page.
  const pane = byId("view");
  const [startDepth, wantedDepth] = [depthIn(pane, start), depthIn(pane, wanted)];
  const sight = PLAIN_SIGHT * pane.clientHeight;
  if (startDepth >= 0 && wantedDepth < sight) return;
  const lead = sight / 4;
  pane.scrollTop += wantedDepth - startDepth < sight - lead ? startDepth - lead : wantedDepth - 2 * lead;
}
