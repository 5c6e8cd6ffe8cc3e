// Handles the search box and its filters. They only write the route, and results.js searches for what it says.

import { byId, h, setChildren } from "./dom.js";
import { call } from "./host.js";
import { throttled } from "./throttling.js";
import { isSearch, moveSelection, openSelected } from "./results.js";
import { events, goSearching, memory, route, showPane } from "./router.js";

const input = byId("query");
const filters = { kind: byId("kind"), tag: byId("tag"), days: byId("days") };
let tagsInUse = [];

export function setSearch({ query = "", kind = "", tag = "" }) {
  goSearching({ query, kind, tag, days: "" });
  showPane("sidebar");
}

export function focusSearch() {
  showPane("sidebar");
  input.focus();
  input.select();
}

export function tagChip(tag, count) {
  return h("button.tag", { onclick: () => setSearch({ tag }) }, `#${tag}`, count && h("small", {}, `${count}`));
}

function reportSearch() {
  goSearching({ query: input.value, kind: filters.kind.value, tag: filters.tag.value, days: filters.days.value });
}

function showSearch() {
  if (input.value !== (route.query ?? "")) input.value = route.query ?? "";
  // A tag that is no longer in use, or that a note spells differently, can still be the one that is set.
  if (route.tag && ![...filters.tag.options].some(({ value }) => value === route.tag))
    filters.tag.add(new Option(route.tag, route.tag));
  for (const [name, menu] of Object.entries(filters)) {
    if (menu.value !== (route[name] ?? "")) menu.value = route[name] ?? "";
    menu.classList.toggle("set", menu.value !== "");
  }
  const active = isSearch(route);
  byId("tree").hidden = byId("shortcut").hidden = active;
  byId("found").hidden = byId("clear").hidden = !active;
  input.setAttribute("aria-expanded", active);
}

async function offerTags() {
  const names = [];
  let cursor;
  do {
    const tags = await call("browser_tags", { cursor });
    names.push(...tags.names);
    cursor = tags.next_cursor;
  } while (cursor);
  if (names.join("\n") === tagsInUse.join("\n")) return;
  tagsInUse = names;
  // With no # before a name, typing its first letters finds it in the menu.
  const options = new DocumentFragment();
  for (const name of names) options.append(new Option(name, name));
  setChildren(filters.tag, filters.tag.firstChild, options);
  showSearch();
}

/**
 * Moves the focus to the sidebar after a narrow page has hidden the focused pane. It does nothing on a touch screen,
 * where a keyboard would pop up.
 */
function takeLostFocus() {
  const isLost = getComputedStyle(document.activeElement).visibility === "hidden" && memory.pane === "sidebar";
  if (isLost && matchMedia("(hover: hover)").matches) (isSearch(route) ? input : byId("tree")).focus();
}

events.addEventListener("route", showSearch);
events.addEventListener("route", takeLostFocus);
events.addEventListener("changed", throttled(offerTags));
input.oninput = reportSearch;
for (const filter of Object.values(filters)) filter.onchange = reportSearch;
byId("clear").onclick = () => setSearch({});

input.onkeydown = (event) => {
  if (event.isComposing) return;
  if (event.key === "Enter") openSelected();
  else if (event.key === "Escape") setSearch({});
  else if (event.key === "ArrowDown" && !isSearch(route)) byId("tree").focus();
  else if (event.key === "ArrowDown") moveSelection(1);
  else if (event.key === "ArrowUp") moveSelection(-1);
  else return;
  event.preventDefault();
};
