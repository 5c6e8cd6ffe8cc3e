// Lists the results of the route's search. `memory.sidebar` holds how many are shown (`count`), which one is
// `selected`, and the scroll position (`place`).

import { byId, emptyState, errorState, h, icon, notice, setChildren } from "./dom.js";
import { marked, struckOut } from "./highlight.js";
import { Unreachable, call } from "./host.js";
import { throttled } from "./throttling.js";
import { capturePosition, offsetInPane, restorePosition } from "./position.js";
import { events, go, link, memory, route } from "./router.js";
import { firstRevision } from "./revision.js";
import { sourceTag } from "./sources.js";
import { counted, dayOf, folderOf } from "./formatting.js";

const PAGE_OF_RESULTS = 15;
const MOST_RESULTS_IN_A_CALL = 60;
const resultsPane = byId("found");
const results = byId("results");
let listed = {};
let searching = null;
let areResultsOutdated = false;

export const isSearch = ({ query, kind, tag, days }) => Boolean(query?.trim() || kind || tag || days);
const searchKey = ({ query, kind, tag, days }) => JSON.stringify([query, kind, tag, days].map((field) => field || ""));
const areResultsCurrent = () => listed.search === memory.sidebar.search;

function followSearch() {
  const search = searchKey(route);
  if (memory.sidebar.search !== search) memory.sidebar = { search, count: PAGE_OF_RESULTS };
  if (!areResultsCurrent() || listed.count < memory.sidebar.count) return refreshResults();
  memory.sidebar.count = listed.count;
  restoreResultsPosition();
}

/** One search runs at a time, and the next takes whatever has been typed meanwhile. */
function refreshResults() {
  areResultsOutdated = true;
  return (searching ??= searchUntilCurrent());
}

async function searchUntilCurrent() {
  byId("sidebar").setAttribute("aria-busy", "true");
  while (areResultsOutdated) {
    areResultsOutdated = false;
    await runSearch(route, { ...memory.sidebar });
  }
  searching = null;
  byId("sidebar").removeAttribute("aria-busy");
}

async function runSearch(fields, { search, count, selected }) {
  try {
    let found = isSearch(fields) ? await firstHits(fields, count) : null;
    if (selected && found?.has_more && !holds(found, selected)) {
      // Where scores are close, a change to the base can push the chosen result far down.
      const more = await firstHits(fields, count + MOST_RESULTS_IN_A_CALL);
      if (holds(more, selected)) {
        found = more;
        count += MOST_RESULTS_IN_A_CALL;
      }
    }
    if (memory.sidebar.search === search) memory.sidebar.count = Math.max(memory.sidebar.count, count);
    const answer = JSON.stringify(found);
    const isSame = search === listed.search && answer === listed.answer;
    listed = { search, count, answer };
    if (isSame) return;
    listHits(found);
    results.dataset.query = fields.query ?? "";
  } catch (error) {
    if (error instanceof Unreachable && search === listed.search) return;
    listed = {};
    listHits(null);
    setChildren(byId("after-results"), errorState(error, refreshResults));
  }
  restoreResultsPosition();
}

const resultKey = (rank, id) => `${rank} ${id}`;
const holds = (found, key) => found.results.some(({ id }) => key === resultKey(Number.parseInt(key), id));

async function firstHits({ query, kind, tag, days }, count) {
  const asked = { query, kind: kind || null, tag, days: days || null };
  const hits = [];
  let found;
  await firstRevision();
  do {
    const limit = Math.min(count - hits.length, MOST_RESULTS_IN_A_CALL);
    found = await call("browser_search", { ...asked, start: hits.length, limit });
    hits.push(...found.results);
  } while (found.has_more && hits.length < count);
  return { ...found, results: hits, indexing: Boolean(found.indexing) };
}

function listHits(found) {
  setChildren(byId("before-results"), notice(found?.remark));
  setChildren(
    results,
    found?.results.map((hit) => hitRows(hit, found.matches)),
  );
  setChildren(byId("after-results"), found && afterHits(found));
  [...results.children].forEach((row, index) => (row.id = `result-${index}`));
}

function afterHits(found) {
  return [
    !found.results.length && emptyState("search", "Nothing found", h("p", {}, "Try other words, or fewer filters.")),
    found.has_more && h("button.button.more", { onclick: listMore }, "More results"),
    found.indexing && notice("Still indexing, so some results may be missing."),
    notice(found.notice),
  ];
}

function listMore() {
  saveResultsPosition();
  memory.sidebar.count = listed.count + PAGE_OF_RESULTS;
  return refreshResults();
}

function hitRows(hit, matches) {
  const [best, ...more] = hit.passages;
  const placeOf = ({ page, section }) => (page ? `page ${page}` : section !== hit.title.join("") && section);
  const textOf = ({ text, runs = [text] }) => text.some(Boolean) && h("p", { dir: "auto" }, struckOut(runs));
  const row = ({ line, page }, rank, ...content) =>
    resultRow({ view: "item", id: hit.id, line, page, matches }, rank, content);
  const title = h("b", { dir: "auto" }, marked(hit.title));
  const origin = hit.sender ? h("bdi", {}, marked(hit.sender)) : folderOf(hit.id);
  const breadcrumb = h("small", {}, sourceTag(hit.id), origin, origin && placeOf(best) && " › ", placeOf(best));
  const lacking = hit.missing.map((word) => [" ", h("s", {}, word)]);
  return [
    row(
      best,
      0,
      h("div.line", {}, icon(hit.kind), title, hit.count > 1 && threadCount(hit)),
      textOf(best),
      h("div.origin", {}, breadcrumb, h("time", {}, dayOf(hit))),
      lacking.length > 0 && h("small.lacks", {}, "Without", lacking),
    ),
    more.map((passage, index) =>
      row(passage, index + 1, textOf(passage), h("small", {}, placeOf(passage) || `line ${passage.line}`)),
    ),
  ];
}

function threadCount({ count }) {
  const title = `${counted(count, "message")} in its thread`;
  return h("span.badge", { title, role: "img" }, count.toLocaleString());
}

function resultRow(target, rank, content) {
  // This handler runs before the link takes its step, and the listener below runs after it. So both the search's step
  // and the item's step remember the selected result.
  const onclick = () => memory.isSearching && selectResult(row);
  const attributes = { role: "option", tabindex: -1, "data-key": resultKey(rank, target.id), onclick };
  const row = link(target, rank ? "a.result.further" : "a.result", attributes, content);
  row.addEventListener("click", () => selectResult(row));
  return Object.assign(row, { leadsTo: target });
}

const selectedResult = () => results.querySelector("[aria-selected=true]");

function showSelected(row) {
  selectedResult()?.removeAttribute("aria-selected");
  row?.setAttribute("aria-selected", "true");
  byId("query").setAttribute("aria-activedescendant", row?.id ?? "");
}

function selectResult(row) {
  if (areResultsCurrent()) memory.sidebar.selected = row.dataset.key;
  showSelected(row);
}

function saveResultsPosition() {
  if (areResultsCurrent() && !resultsPane.hidden) memory.sidebar.place = capturePosition(resultsPane);
}

function restoreResultsPosition() {
  const { selected, place } = areResultsCurrent() ? memory.sidebar : {};
  if (place) restorePosition(resultsPane, { ...place, focus: document.activeElement === document.body && place.focus });
  else resultsPane.scrollTop = 0;
  const rows = [...results.children];
  showSelected(
    rows.find((row) => row.dataset.key === selected) ?? rows.find((row) => offsetInPane(resultsPane, row) >= 0),
  );
}

export async function moveSelection(by) {
  const neighbour = () => selectedResult()?.[by > 0 ? "nextSibling" : "previousSibling"];
  await searching;
  if (by > 0 && !neighbour() && resultsPane.querySelector(".more")) await listMore();
  const row = neighbour();
  if (!row) return;
  selectResult(row);
  row.scrollIntoView({ block: "nearest", container: "nearest" });
  saveResultsPosition();
}

export async function openSelected(how) {
  await searching;
  const row = selectedResult();
  if (!row) return;
  selectResult(row);
  go(row.leadsTo, how);
}

resultsPane.onscroll = saveResultsPosition;
// A click takes a step, which copies the scroll position, possibly before the last scroll event has arrived.
resultsPane.onpointerdown = saveResultsPosition;
events.addEventListener("route", followSearch);
events.addEventListener("changed", throttled(refreshResults));
