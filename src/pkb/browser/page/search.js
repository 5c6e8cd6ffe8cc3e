// Search as you type. Results take the place of the folder tree.

import { byId, empty, failure, h, icon, moreButton, notice, put } from "./dom.js";
import { excerpt, marked, patternOf } from "./highlight.js";
import { call } from "./host.js";
import { events, go, goSearching, showPane } from "./router.js";
import { daysAgo, folderOf, shortDay } from "./wording.js";

const PAGE_OF_RESULTS = 15;
const input = byId("query");
const results = byId("results");
const filters = { kind: byId("kind"), tag: byId("tag"), days: byId("days") };
let searching = null;

function currentQuery() {
  const { kind, tag, days } = filters;
  // The word being typed is not finished, so it also counts as a prefix.
  const unfinished = input.value.split('"').length % 2 && input.value.match(/(?:^|\s)([\p{L}\p{N}]{2,})$/u)?.[1];
  const parts = [
    kind.value && `kind:${kind.value}`,
    tag.value && `tag:${tag.value}`,
    days.value && `after:${daysAgo(Number(days.value))}`,
    input.value.trim(),
    unfinished && `${unfinished}*`,
  ];
  return parts.filter(Boolean).join(" ");
}

/** One search runs at a time, and the next takes whatever has been typed meanwhile. */
export function refreshResults() {
  const active = currentQuery() !== "";
  byId("tree").hidden = byId("shortcut").hidden = active;
  byId("found").hidden = byId("clear").hidden = !active;
  input.setAttribute("aria-expanded", active);
  for (const select of Object.values(filters)) select.classList.toggle("set", select.value !== "");
  if (!active) for (const list of [results, byId("after-results")]) put(list);
  return (searching ??= catchUp().finally(() => (searching = null)));
}

async function catchUp() {
  byId("sidebar").setAttribute("aria-busy", "true");
  let answered;
  while (currentQuery() && currentQuery() !== answered) await runSearch((answered = currentQuery()), input.value);
  byId("sidebar").removeAttribute("aria-busy");
}

async function runSearch(query, typed) {
  const nextPage = async (cursor) => {
    const found = await call("search", { query, cursor, limit: PAGE_OF_RESULTS });
    if (cursor && query !== results.dataset.query) return [];
    if (!cursor) put(results);
    const pattern = patternOf(typed);
    for (const hit of found.results) results.append(resultRow(hit, pattern, typed));
    return [
      !results.firstChild && empty("search", "Nothing found", h("p", {}, "Try other words, or fewer filters.")),
      notice(found.indexing ? "Still indexing, so some results may be missing." : found.notice),
      found.next_cursor && moreButton("More results", () => nextPage(found.next_cursor)),
    ];
  };
  const footer = await nextPage().catch((error) => {
    put(results);
    return failure(error, refreshResults);
  });
  put(byId("after-results"), footer);
  results.dataset.query = query;
  byId("found").scrollTop = 0;
  select(results.firstChild);
}

function resultRow(hit, pattern, query) {
  const place = [folderOf(hit.id), hit.page ? `page ${hit.page}` : hit.section !== hit.title && hit.section];
  const row = h(
    "div.result",
    { role: "option", id: `result-${results.childElementCount}`, onclick: () => row.open() },
    h("div.line", {}, icon(hit.kind), h("b", {}, marked(hit.title, pattern)), h("time", {}, shortDay(hit.date))),
    hit.snippet && h("p", {}, marked(excerpt(hit.snippet, pattern, hit.title), pattern)),
    h("small", {}, place.filter(Boolean).join(" › ")),
  );
  row.open = (how) => {
    select(row);
    go({ view: "item", id: hit.id, page: hit.page, line: hit.line, matches: query }, how);
  };
  return row;
}

const selected = () => results.querySelector("[aria-selected=true]");

function select(row) {
  selected()?.removeAttribute("aria-selected");
  row?.setAttribute("aria-selected", "true");
  input.setAttribute("aria-activedescendant", row?.id ?? "");
}

export async function openSelected(how) {
  await searching;
  if (currentQuery()) selected()?.open(how);
}

export function setSearch({ query = "", kind = "", tag = "" }) {
  goSearching({ query, kind, tag, days: "" });
  showPane("sidebar");
  return searching;
}

function reportSearch() {
  goSearching({ query: input.value, kind: filters.kind.value, tag: filters.tag.value, days: filters.days.value });
}

events.addEventListener("route", ({ detail: { query = "", kind = "", tag = "", days = "" } }) => {
  offerTags([{ name: tag }]);
  if (input.value !== query) input.value = query;
  [filters.kind.value, filters.tag.value, filters.days.value] = [kind, tag, days];
  if (currentQuery() !== results.dataset.query || byId("found").hidden) refreshResults();
});
events.addEventListener("changed", refreshResults);

export function focusSearch() {
  showPane("sidebar");
  input.focus();
  input.select();
}

export function offerTags(tags) {
  const offered = new Set([...filters.tag.options].map((option) => option.value));
  for (const { name } of tags) if (!offered.has(name)) filters.tag.add(new Option(`#${name}`, name));
}

export function tagChip(tag, count) {
  return h("button.tag", { onclick: () => setSearch({ tag }) }, `#${tag}`, count && h("small", {}, `${count}`));
}

input.oninput = reportSearch;
for (const filter of Object.values(filters)) filter.onchange = reportSearch;
byId("clear").onclick = () => setSearch({});

input.onkeydown = (event) => {
  if (event.isComposing) return;
  if (event.key === "Enter") openSelected();
  else if (event.key === "Escape") setSearch({});
  else if (event.key === "ArrowDown" && !currentQuery()) byId("tree").focus();
  else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    const next = selected()?.[event.key === "ArrowUp" ? "previousSibling" : "nextSibling"];
    if (next) select(next);
    else if (event.key === "ArrowDown") byId("after-results").querySelector(".more")?.click();
    next?.scrollIntoView({ block: "nearest", container: "nearest" });
  } else return;
  event.preventDefault();
};
