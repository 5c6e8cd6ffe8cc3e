// The overview, and the state of the index.

import { byId, empty, h, icon, notice, put, section, sentence } from "./dom.js";
import { describeChange } from "./history.js";
import { call } from "./host.js";
import { events, go, openItem, views } from "./router.js";
import { setSearch, tagChip } from "./search.js";
import { KINDS, counted, folderOf, moment, shortDay } from "./wording.js";

const TAGS_IN_OVERVIEW = 16;

views.overview = async () => {
  const overview = await call("open_browser");
  const tiles = Object.entries(KINDS).map(([kind, name]) =>
    h(
      "button.tile",
      { onclick: () => setSearch({ kind }) },
      h("span", {}, icon(kind), `${name}s`),
      h("b", {}, (overview.counts[kind] ?? 0).toLocaleString()),
    ),
  );
  const items = overview.items.map((item) =>
    entry(() => openItem(item.id), item.kind, [h("b", {}, item.title), h("small", {}, folderOf(item.id))], item.date),
  );
  const changes = overview.changes.map((change) =>
    entry(() => go({ view: "history" }), "history", describeChange(change), change.time),
  );
  const tags = overview.tags.slice(0, TAGS_IN_OVERVIEW).map(({ name, count }) => tagChip(name, count));
  const nothing = empty(
    "note",
    "Nothing here yet",
    sentence("p", "Ask your assistant to write a note, or run `pkb add FOLDER`."),
  );
  const content = h(
    "div.page",
    {},
    h("h1", {}, "Overview"),
    notice(overview.notice),
    progress(overview.indexing),
    h("div.tiles", {}, tiles),
    items.length > 0 ? section("Newest", items) : !overview.indexing && nothing,
    changes.length > 0 && section("Latest changes", changes),
    tags.length > 0 && section("Tags", h("div.chips", {}, tags)),
  );
  return { title: "Overview", content };
};

function entry(onclick, name, label, date) {
  return h("button.entry", { onclick }, icon(name), h("span", {}, label), h("time", {}, shortDay(date)));
}

views.status = async () => {
  const status = await call("status");
  const sources = status.sources.map(({ name, location, available, synced }) =>
    fact(
      available ? "folder" : "alert",
      name,
      location,
      available ? synced && `Read ${moment(synced)}` : "Unavailable",
    ),
  );
  const problems = status.problems.map(({ id, reason }) => fact("alert", id, reason));
  const content = h(
    "div.page",
    {},
    h("h1", {}, "Index"),
    progress(status.indexing),
    section("Sources", sources),
    section("Search by meaning", sentence("p.quiet", status.meaning)),
    section(
      "Problems",
      problems.length > 0 ? problems : h("p.quiet", {}, "Every file so far could be read."),
      status.more_problems && notice(`There are ${status.more_problems.toLocaleString()} more.`),
    ),
  );
  return { title: "Index", content };
};

function fact(name, title, detail, aside) {
  return h(
    `div.fact.${name}`,
    {},
    icon(name),
    h("div", {}, h("b", {}, title), sentence("p", detail)),
    h("small", {}, aside),
  );
}

function progress(indexing) {
  return indexing && put(h("div.indexing", {}), progressParts(indexing));
}

function progressParts({ done, total }) {
  const text = total ? `Indexing: ${done.toLocaleString()} of ${total.toLocaleString()}` : "Looking for files";
  return [
    h("span", {}, text),
    h("progress", { max: total || null, value: total ? done : null, "aria-label": "Indexing" }),
  ];
}

function showHealth(status) {
  const { indexing, sources = [], problems = [], more_problems = 0 } = status ?? {};
  const faults = problems.length + more_problems + sources.filter((source) => !source.available).length;
  const percent = indexing && `${Math.floor((100 * indexing.done) / (indexing.total || 1))}%`;
  const label = percent ?? (faults ? counted(faults, "problem") : "Index");
  put(byId("health"), h("i.dot", { "data-state": indexing ? "busy" : faults || !status ? "faults" : "well" }), label);
  byId("health").setAttribute("aria-label", indexing ? `Indexing, ${percent}` : label);
  if (indexing) for (const bar of document.querySelectorAll(".indexing")) put(bar, progressParts(indexing));
}

events.addEventListener("changed", async () => showHealth(await call("status").catch(() => null)));
