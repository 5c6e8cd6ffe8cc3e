// Shows an item's text in parts, which load as they near the screen, and scrolls to a line in it.

import { byId, h, setChildren, toastOnError } from "./dom.js";
import { call } from "./host.js";
import { offsetInPane } from "./position.js";
import { remember } from "./router.js";

const MOST_PARTS_SHOWN = 12;
const LOADED_AHEAD = "1500px";
/** A fraction of the pane's height. A target below it is scrolled up. */
const PLAIN_SIGHT = 0.7;

/**
 * Shows a text in parts. `text` is {id, page, version, html, part, parts}, where `html` is the part numbered `part`,
 * from 0, out of `parts`. `render` makes an element of a part's HTML, and `memory` records which parts are shown.
 */
export function textInParts(text, { matches }, memory, render) {
  const { id, page } = text;
  const load = async (part) => {
    const { html } = part === text.part ? text : await call("browser_part", { id, page, part, query: matches });
    return render(html);
  };
  return inParts(text, memory, load, ["Earlier text", "Continue reading"]);
}

/**
 * Shows a sliding window of parts that starts at `part`. `loadPart` returns a part's element, and the labels are for
 * the buttons at both ends.
 */
export async function inParts({ part, parts, version }, memory, loadPart, [earlierLabel, laterLabel]) {
  if (memory.version !== undefined && memory.version !== version) widenForEdit(memory, part, parts - memory.parts);
  Object.assign(memory, { version, parts });
  let last = Math.min(memory.last ?? part, parts - 1);
  let first = Math.max(0, Math.min(memory.first ?? part, last));
  const load = async (number) => whenAtTop(await loadPart(number), () => (memory.atTop = number));
  const numbers = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  const shown = h("div.parts", {}, await Promise.all(numbers.map(load)));

  /** Shows a part. One next to the window extends the window, and any other replaces it. */
  const add = async (number) => {
    if (first <= number && number <= last) return;
    const element = await load(number);
    if (!shown.isConnected) return;
    if (number === first - 1) prepend(element);
    else if (number === last + 1) append(element);
    else {
      setChildren(shown, element);
      first = last = number;
    }
    remember(memory, { first, last });
    showEdges();
  };
  const prepend = (element) => {
    keepInPlace(shown.firstChild, () => shown.prepend(element));
    first--;
    if (shown.childElementCount <= MOST_PARTS_SHOWN) return;
    shown.lastChild.remove();
    last--;
  };
  const append = (element) => {
    shown.append(element);
    last++;
    if (shown.childElementCount <= MOST_PARTS_SHOWN) return;
    keepInPlace(element, () => shown.firstChild.remove());
    first++;
  };
  const showEdges = () => {
    keepInPlace(shown, () => (earlier.hidden = first === 0));
    later.hidden = last === parts - 1;
  };

  // Parts load one at a time, so that the window has not moved when a part arrives.
  let turn = Promise.resolve();
  const enqueue = (wanted) => (turn = turn.catch(() => {}).then(() => add(wanted())));
  const earlier = edge(earlierLabel, () => enqueue(() => Math.max(first - 1, 0)));
  const later = edge(laterLabel, () => enqueue(() => Math.min(last + 1, parts - 1)));
  shown.reach = (isEnd) => enqueue(() => (isEnd ? parts - 1 : 0));
  showEdges();
  return parts > 1 ? [earlier, shown, later] : shown;
}

/** Widens the window after an edit, which may have moved the text being read by about as many parts as were `added`. */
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

/** Scrolls to the start or the end. It loads two levels, since a thread's parts hold the parts of its messages. */
async function scrollToEnd(pane, isEnd) {
  await pane.querySelector(".parts").reach(isEnd);
  await [...pane.querySelectorAll(".parts .parts")].at(isEnd ? -1 : 0)?.reach(isEnd);
  pane.scrollTop = isEnd ? pane.scrollHeight : 0;
}

// The browser's own Home and End keys would stop at the ends of the loaded parts.
byId("view").onkeydown = toastOnError(async (event) => {
  const { key, target, currentTarget: pane } = event;
  const hasMore = pane.querySelector(".edge:not([hidden])");
  if (!hasMore || !["Home", "End"].includes(key) || target.matches("input, select")) return;
  event.preventDefault();
  await scrollToEnd(pane, key === "End");
});

/** Builds a button that presses itself when it nears the screen. After a failure it waits for a click. */
function edge(label, extend) {
  const press = toastOnError(async () => {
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
function keepInPlace(element, change) {
  const pane = byId("view");
  const depth = offsetInPane(pane, element);
  change();
  if (element.isConnected) pane.scrollTop += offsetInPane(pane, element) - depth;
}

/** Scrolls to the block that holds `line`, or with no line to the first match. */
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

/** Brings an element into view inside a wide table or a long line of code. */
function scrollSideways(root, element) {
  for (let box = element.parentElement; box !== root; box = box.parentElement) {
    const [wanted, frame] = [element.getBoundingClientRect(), box.getBoundingClientRect()];
    if (wanted.left < frame.left || wanted.right > frame.right)
      box.scrollLeft += wanted.left - frame.left - frame.width / 2;
  }
}

/**
 * Unfolds `wanted`, and scrolls `start` near the top of the pane unless both are already in plain view. If `wanted` is
 * too far below `start` for both to show, it scrolls to `wanted`.
 */
export function scrollWithin(start, wanted = start) {
  for (let fold = wanted.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  // scrollIntoView would also scroll the chat around the page.
  const pane = byId("view");
  const [startDepth, wantedDepth] = [offsetInPane(pane, start), offsetInPane(pane, wanted)];
  const sight = PLAIN_SIGHT * pane.clientHeight;
  if (startDepth >= 0 && wantedDepth < sight) return;
  const lead = sight / 4;
  const bothFit = wantedDepth - startDepth < sight - lead;
  pane.scrollTop += bothFit ? startDepth - lead : wantedDepth - 2 * lead;
}
