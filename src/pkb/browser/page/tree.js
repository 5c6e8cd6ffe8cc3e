// The folder tree, as a virtual list. The server numbers all rows; the page holds those near the visible ones, and
// draws only what is visible.

import { byId, emptyState, errorState, h, icon, setChildren, toast } from "./dom.js";
import { Unreachable, call } from "./host.js";
import { throttled } from "./throttling.js";
import { events, linkToRoute, route } from "./router.js";
import { dayOf } from "./formatting.js";

const ROW_HEIGHT = 28;
const ROWS_BEYOND_SIGHT = 12;
const ROWS_LOADED_AHEAD = 90;
const TYPING_MILLISECONDS = 1000;
const tree = byId("tree");
const treeRows = tree.appendChild(h("div.rows", { role: "none" }));
const unfolded = new Set();
let heldRows = { rows: [], start: 0, total: 0 };
let drawnRows = new Map();
let focusedRow = 0;
let revealed = {};
let isTreeOutdated = true;
let treeQueue = Promise.resolve();
let typedName = { text: "", at: 0 };

const rowAt = (index) => heldRows.rows[index - heldRows.start];
const firstRowInSight = () => Math.floor(tree.scrollTop / ROW_HEIGHT);
const rowsInSight = () => Math.floor(tree.clientHeight / ROW_HEIGHT);
const isRowInSight = (index) => index >= firstRowInSight() - 1 && index <= firstRowInSight() + rowsInSight() + 1;
const withinRows = (index) => Math.max(0, Math.min(index, heldRows.total - 1));

function indexOfRow(test) {
  const at = heldRows.rows.findIndex(test);
  return at < 0 ? undefined : heldRows.start + at;
}

/** Queues an action, so that each key press acts on the rows that the earlier ones have led to. */
function queueTreeAction(action) {
  return (treeQueue = treeQueue.then(action).then(updateTree).catch(showTreeFailure));
}

function showTreeFailure(error) {
  isTreeOutdated = true;
  if (!heldRows.total)
    setChildren(
      treeRows,
      errorState(error, () => queueTreeAction()),
    );
  else if (!(error instanceof Unreachable)) toast(error.message);
}

async function updateTree() {
  if (tree.hidden) return;
  if (isTreeOutdated) await reloadTree();
  if (route.id !== revealed.id) await revealItem(route.id);
  if (lacksRows()) await loadRows({ position: firstRowInSight() + Math.floor(rowsInSight() / 2) });
  drawRows();
}

function lacksRows() {
  const ends = [firstRowInSight() - ROWS_LOADED_AHEAD, firstRowInSight() + rowsInSight() + ROWS_LOADED_AHEAD];
  return heldRows.total > 0 && !ends.map(withinRows).every(rowAt);
}

/** Loads the rows around the `wanted` one, and returns its index if it exists. */
async function loadRows(wanted) {
  heldRows = await call("browser_tree", { unfolded: [...unfolded], position: firstRowInSight(), ...wanted });
  for (const key of heldRows.above) unfolded.add(key);
  return heldRows.found;
}

/** Reloads the rows. The visible ones stay where they are, even if rows are added or removed above them. */
async function reloadTree() {
  isTreeOutdated = false;
  const [top, focusedKey] = [firstRowInSight(), rowAt(focusedRow)?.key];
  const found = await loadRows({ key: tree.scrollTop > 0 ? rowAt(top)?.key : null });
  const shift = (found ?? top) - top;
  focusedRow = withinRows(indexOfRow(({ key }) => key === focusedKey) ?? focusedRow + shift);
  if (shift) scrollTree(tree.scrollTop + shift * ROW_HEIGHT);
  if (!revealed.key) revealed = {}; // The open item may have got its row only now.
}

/** Scrolls to the open item's row. A row that was just clicked does not move, even if only its edge is visible. */
async function revealItem(id) {
  const wasChosen = rowAt(focusedRow)?.id === id && isRowInSight(focusedRow);
  const index = id && (wasChosen ? focusedRow : await loadRows({ id }));
  revealed = { id, key: id && rowAt(index)?.key };
  if (revealed.key && !wasChosen) jumpToRow(index);
}

function jumpToRow(index) {
  const centred = (index + 0.5) * ROW_HEIGHT - tree.clientHeight / 2;
  scrollTree(isRowInSight(index) ? tree.scrollTop : centred);
  focusRow(index);
}

function scrollTree(top) {
  treeRows.style.height = `${heldRows.total * ROW_HEIGHT}px`;
  tree.scrollTop = top;
}

function drawRows() {
  const first = withinRows(firstRowInSight() - ROWS_BEYOND_SIGHT);
  const count = Math.min(rowsInSight() + 2 * ROWS_BEYOND_SIGHT, heldRows.total - first);
  Object.assign(treeRows.style, { height: `${heldRows.total * ROW_HEIGHT}px`, paddingTop: `${first * ROW_HEIGHT}px` });
  // Unchanged rows keep their elements, so nothing flickers, and scrolling lays out only the new ones.
  drawnRows = new Map(Array.from({ length: count }, (_, at) => drawnRow(first + at)));
  const elements = [...drawnRows.values()];
  for (const child of [...treeRows.children]) if (!elements.includes(child)) child.remove();
  for (const [at, row] of elements.entries()) {
    if (treeRows.children[at] !== row) treeRows.insertBefore(row, treeRows.children[at]);
  }
  const advice = h("p", {}, "What you add to your folders appears here.");
  if (!count)
    setChildren(treeRows, emptyState("folder", heldRows.indexing ? "Looking for files" : "No files yet", advice));
  tree.setAttribute("aria-activedescendant", `row-${focusedRow}`);
}

function drawnRow(index) {
  const row = rowAt(index);
  const signature = JSON.stringify(row ?? index);
  const element = drawnRows.get(signature) ?? (row ? treeRow(row) : h("div.row.rest", {}));
  const set = (name, value) => {
    if (element[name] !== value) element[name] = value;
  };
  set("id", `row-${index}`);
  if (row) set("ariaSelected", `${row.key === revealed.key}`);
  if (row && !row.id) set("ariaExpanded", `${unfolded.has(row.key)}`);
  element.classList.toggle("focused", index === focusedRow);
  return [signature, element];
}

function treeRow(row) {
  const title = row.has_failed ? `${row.name} could not be read` : [row.name, row.sender].filter(Boolean).join("\n");
  const usualIcon = row.id ? row.kind : "right";
  const aside = row.id ? row.date && dayOf(row) : row.count.toLocaleString();
  const element = h(
    row.id ? "a.row" : "div.row",
    {
      role: "treeitem",
      "aria-level": row.level,
      "data-kind": row.kind,
      title,
      tabindex: -1,
      onclick: () => chooseRow(row),
    },
    icon(row.has_failed ? "alert" : usualIcon),
    row.kind === "source" && icon("source"),
    h("span", {}, h("bdi", {}, row.name), row.sender && h("small", { "aria-hidden": "true" }, row.sender)),
    aside && h("small", { "aria-hidden": "true" }, aside),
  );
  element.style.setProperty("--depth", row.level - 1);
  return row.id ? linkToRoute(element, { view: "item", id: row.id }, { focus: false }) : element;
}

function chooseRow(row) {
  focusedRow = indexOfRow(({ key }) => key === row.key) ?? focusedRow;
  if (row.id) return;
  if (!unfolded.delete(row.key)) unfolded.add(row.key);
  isTreeOutdated = true;
  drawRows();
  queueTreeAction();
}

function focusRow(index) {
  focusedRow = withinRows(index);
  const top = focusedRow * ROW_HEIGHT;
  tree.scrollTop = Math.min(top, Math.max(tree.scrollTop, top + 2 * ROW_HEIGHT - tree.clientHeight));
}

/** Jumps to the next name that starts as typed. A repeated letter cycles, unless a name starts with the repetition. */
async function focusName(typed) {
  const [letter, ...rest] = typed;
  let index = await loadRows({ typed, position: focusedRow + (rest.length ? 0 : 1) });
  if (rest.length && rest.every((other) => other === letter))
    index ??= await loadRows({ typed: letter, position: focusedRow + 1 });
  if (index !== undefined) jumpToRow(index);
}

function activateRow() {
  drawRows();
  byId(`row-${focusedRow}`)?.click();
}

const TREE_KEYS = {
  ArrowDown: () => focusRow(focusedRow + 1),
  ArrowUp: () => focusRow(focusedRow - 1),
  PageDown: () => focusRow(focusedRow + rowsInSight()),
  PageUp: () => focusRow(focusedRow - rowsInSight()),
  Home: () => focusRow(0),
  End: () => focusRow(heldRows.total),
  ArrowRight: ({ id, key }) => {
    if (id) return;
    if (unfolded.has(key)) focusRow(focusedRow + 1);
    else activateRow();
  },
  ArrowLeft: async ({ key, level, folder }) => {
    if (unfolded.has(key)) activateRow();
    else if (level > 1) focusRow((await loadRows({ key: folder })) ?? focusedRow);
  },
  Enter: activateRow,
  " ": activateRow,
};

async function pressInTree(key) {
  if (!rowAt(focusedRow)) await loadRows({ position: focusedRow });
  focusRow(focusedRow);
  if (rowAt(focusedRow)) await TREE_KEYS[key](rowAt(focusedRow));
}

tree.onkeydown = (event) => {
  const { key, timeStamp } = event;
  const isCommand = (event.altKey || event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  if (isCommand || key === "/" || !heldRows.total) return;
  const before = timeStamp - typedName.at < TYPING_MILLISECONDS ? typedName.text : "";
  const text = [...key].length === 1 ? (before + key).trimStart() : "";
  if (!text && !TREE_KEYS[key]) return;
  event.preventDefault();
  typedName = { text, at: timeStamp };
  queueTreeAction(() => (text ? focusName(text) : pressInTree(key)));
};

const fillSight = throttled(() => queueTreeAction());
tree.onscroll = () => {
  if (!heldRows.total) return;
  drawRows();
  if (lacksRows()) fillSight();
};
// The tree keeps the focus itself, since a focused row would lose it when it is scrolled away and removed.
tree.addEventListener("focusin", ({ target }) => target.matches(".row") && tree.focus({ preventScroll: true }));
new ResizeObserver(tree.onscroll).observe(tree);
events.addEventListener("route", () => queueTreeAction());
events.addEventListener(
  "changed",
  throttled(() => queueTreeAction(() => (isTreeOutdated = true))),
);
