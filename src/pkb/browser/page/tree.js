// The folder tree. Only the rows in sight exist as elements, and a folder loads as it scrolls into view.

import { byId, empty, h, icon, put } from "./dom.js";
import { call } from "./host.js";
import { events, go, route } from "./router.js";
import { offerTags } from "./search.js";
import { nameOf } from "./wording.js";

const ROW_HEIGHT = 28;
const ROWS_BEYOND_SIGHT = 12;
const ROWS_LOADED_AHEAD = 150;
const tree = byId("tree");
const canvas = tree.appendChild(h("div.rows", { role: "none" }));
const folders = new Map();
const expanded = new Set();
let rows = [];
let focused = 0;

function folderAt(path) {
  if (!folders.has(path)) folders.set(path, { path, folders: [], items: [], complete: false });
  return folders.get(path);
}

async function loadMore(folder) {
  if (folder.loading || folder.error) return;
  folder.loading = true;
  try {
    const listing = await call("browse", { folder: folder.path, cursor: folder.cursor });
    if (!folder.path) offerTags(listing.tags);
    const known = new Set(folder.folders.map(({ path }) => path));
    folder.folders.push(...listing.folders.filter(({ path }) => !known.has(path)));
    folder.items.push(...listing.items);
    folder.cursor = listing.next_cursor;
    folder.complete = !folder.cursor;
  } catch (error) {
    folder.error = error.message;
  }
  folder.loading = false;
  layOut();
}

function* rowsOf(folder, level) {
  for (const { path, count } of folder.folders) {
    yield { level, path, count, label: nameOf(path) };
    if (expanded.has(path)) yield* rowsOf(folderAt(path), level + 1);
  }
  for (const item of folder.items) yield { level, item, label: item.kind === "message" ? item.title : nameOf(item.id) };
  if (!folder.complete) yield { level, rest: folder, label: folder.error ? `Try again: ${folder.error}` : "Loading…" };
}

function layOut() {
  rows = [...rowsOf(folderAt(""), 1)];
  focused = Math.max(0, Math.min(focused, rows.length - 1));
  canvas.style.height = `${rows.length * ROW_HEIGHT}px`;
  drawRows();
}

function drawRows() {
  const first = Math.max(0, Math.floor(tree.scrollTop / ROW_HEIGHT) - ROWS_BEYOND_SIGHT);
  const end = first + Math.ceil(tree.clientHeight / ROW_HEIGHT) + 2 * ROWS_BEYOND_SIGHT;
  canvas.style.paddingTop = `${first * ROW_HEIGHT}px`;
  const inSight = rows.slice(first, end).map((row, at) => updated((row.element ??= treeRow(row)), row, first + at));
  // Rows that stay are left in place, so that scrolling lays out only the new ones.
  for (const child of [...canvas.children]) if (!inSight.includes(child)) child.remove();
  inSight.forEach((element, at) => element.parentNode || canvas.insertBefore(element, canvas.children[at]));
  if (!rows.length)
    put(canvas, empty("folder", "No files yet", h("p", {}, "What you add to your folders appears here.")));
  tree.setAttribute("aria-activedescendant", `row-${focused}`);
  for (const row of rows.slice(first, end + ROWS_LOADED_AHEAD)) if (row.rest) loadMore(row.rest);
}

function treeRow(row) {
  const isFolder = row.path !== undefined;
  const attributes = { role: "treeitem", "aria-level": row.level, title: row.item?.title ?? row.label };
  const element = h(
    row.rest ? "div.row.rest" : "div.row",
    { ...attributes, "aria-expanded": isFolder && `${expanded.has(row.path)}`, onclick: () => activate(row) },
    !row.rest && icon(isFolder ? "right" : row.item.kind),
    h("span", {}, row.label),
    isFolder && h("small", { "aria-hidden": "true" }, row.count.toLocaleString()),
  );
  element.style.setProperty("--depth", row.level - 1);
  return element;
}

function updated(element, row, index) {
  const isOpen = row.item !== undefined && row.item.id === route.id;
  element.id ||= `row-${index}`;
  element.classList.toggle("focused", index === focused);
  if (element.ariaSelected !== `${isOpen}`) element.ariaSelected = isOpen;
  return element;
}

function activate(row) {
  focused = Math.max(0, rows.indexOf(row));
  if (row.item) return go({ view: "item", id: row.item.id }, { focus: false });
  if (row.rest) row.rest.error = null;
  else if (!expanded.delete(row.path)) expanded.add(row.path);
  layOut();
}

function focusRow(index) {
  focused = Math.max(0, Math.min(index, rows.length - 1));
  const top = focused * ROW_HEIGHT;
  tree.scrollTop = Math.min(top, Math.max(tree.scrollTop, top + 2 * ROW_HEIGHT - tree.clientHeight));
  drawRows();
}

tree.onkeydown = (event) => {
  const row = rows[focused];
  const pageful = Math.floor(tree.clientHeight / ROW_HEIGHT);
  const parentIndex = () => rows.findLastIndex((above, index) => index < focused && above.level < row.level);
  const action = {
    ArrowDown: () => focusRow(focused + 1),
    ArrowUp: () => focusRow(focused - 1),
    PageDown: () => focusRow(focused + pageful),
    PageUp: () => focusRow(focused - pageful),
    Home: () => focusRow(0),
    End: () => focusRow(rows.length),
    ArrowRight: () => row.path && (expanded.has(row.path) ? focusRow(focused + 1) : activate(row)),
    ArrowLeft: () => (expanded.has(row.path) ? activate(row) : row.level > 1 && focusRow(parentIndex())),
    Enter: () => activate(row),
    " ": () => activate(row),
  }[event.key];
  if (!action || !row || event.altKey) return;
  event.preventDefault();
  action();
};

/** Reads the folders again. The old rows stay until the new ones are there. */
function reloadTree() {
  folders.clear();
  if (rows.length) loadMore(folderAt(""));
  else layOut();
}

tree.onscroll = () => rows.length && drawRows();
events.addEventListener("changed", reloadTree);
new ResizeObserver(tree.onscroll).observe(tree);
events.addEventListener("route", ({ detail: { id = "" } }) => {
  for (const { index, 0: separator } of id.matchAll(/[/:]/g)) expanded.add(id.slice(0, index + (separator === ":")));
  if (rows.length) layOut();
});
