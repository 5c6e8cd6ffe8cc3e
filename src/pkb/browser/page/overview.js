// The overview: counts of items, the newest items, the latest changes and the tags.

import { emptyState, h, icon, messageText, notice, section } from "./dom.js";
import { describeChange } from "./history.js";
import { call } from "./host.js";
import { link, views } from "./router.js";
import { setSearch, tagChip } from "./search.js";
import { sourceTag } from "./sources.js";
import { indexingBar } from "./status.js";
import { KINDS, dayOf, folderOf, shortDay } from "./formatting.js";

const CHANGES_IN_OVERVIEW = 3;
const TAGS_IN_OVERVIEW = 16;

views.overview = async () => {
  const [overview, history] = await Promise.all([
    call("open_browser"),
    call("browser_history", { latest: CHANGES_IN_OVERVIEW }),
  ]);
  const tiles = Object.entries(KINDS).map(([kind, name]) =>
    h(
      "button.tile",
      { onclick: () => setSearch({ kind }) },
      h("span", {}, icon(kind), `${name}s`),
      h("b", {}, (overview.counts[kind] ?? 0).toLocaleString()),
    ),
  );
  const items = overview.items.map((item) =>
    entry(
      { view: "item", id: item.id },
      item.kind,
      [h("b", {}, item.title), h("small", {}, sourceTag(item.id), folderOf(item.id))],
      dayOf(item),
    ),
  );
  const changes = history.changes.map((change) =>
    entry({ view: "history" }, "history", describeChange(change), shortDay(change.time)),
  );
  const tags = overview.tags.slice(0, TAGS_IN_OVERVIEW).map(({ name, count }) => tagChip(name, count));
  const nothing = emptyState(
    "note",
    "Nothing here yet",
    messageText("p", "Ask your assistant to write a note, or run `pkb add FOLDER`."),
  );
  const content = h(
    "div.page",
    {},
    h("h1", {}, "Overview"),
    notice(overview.notice),
    indexingBar(overview.indexing),
    h("div.tiles", {}, tiles),
    items.length > 0 ? section("Newest", items) : !overview.indexing && nothing,
    changes.length > 0 && section("Latest changes", changes),
    tags.length > 0 && section("Tags", h("div.chips", {}, tags)),
  );
  return { title: "Overview", content };
};

function entry(route, name, label, day) {
  return link(route, "a.entry", {}, icon(name), h("span", {}, label), h("time", {}, day));
}
