// The Index view, with its sources and problems, and the health indicator in the sidebar.

import { byId, factRow, h, messageText, notice, section, setChildren } from "./dom.js";
import { call } from "./host.js";
import { paged } from "./paging.js";
import { events, link, views } from "./router.js";
import { shownId } from "./sources.js";
import { counted, dateAndTime, dayOf } from "./formatting.js";

const FILE_STATES = {
  read: "read",
  waiting: "waiting",
  failed: "failed",
  not_read: "of types that are not read",
  in_cloud: "only in the cloud",
};

views.status = async (route, memory) => {
  const status = await call("status");
  let count;
  const problems = await paged(memory, "More problems", async (cursor) => {
    const page = await call("browser_problems", { cursor });
    count = page.total;
    return { rows: [notice(page.notice), page.problems.map(problemRow)], cursor: page.next_cursor };
  });
  const content = h(
    "div.page",
    {},
    h("h1", {}, "Index"),
    notice(status.notice),
    indexingBar(status.indexing),
    section(
      "Sources",
      status.sources.map((source) => sourceRow(source, status.problems)),
    ),
    section("Files", fileCounts(status.files)),
    section("Search by meaning", messageText("p.quiet", status.meaning)),
    count
      ? section(`${counted(count, "problem")} with files`, problems)
      : section("Problems with files", h("p.quiet", {}, "None so far.")),
  );
  return { title: "Index", content };
};

function sourceRow({ name, location, available, synced, budget, paused_until }, problems) {
  const limit = budget?.limit_mb ? `, of a budget of ${budget.limit_mb.toLocaleString()} MB` : "";
  return factRow(
    available ? "folder" : "alert",
    available ? name : `${name} is unavailable`,
    h("p", {}, location),
    problems.find(({ id }) => id === `${name}:`)?.reason,
    budget && `${budget.used_mb.toLocaleString()} MB downloaded in 24 hours${limit}`,
    paused_until && `Paused until ${dateAndTime(paused_until)}`,
    synced && h("small", {}, `Read ${dateAndTime(synced)}`),
  );
}

function fileCounts(files) {
  const listed = (counts) => counts.map(([name, count]) => `${count.toLocaleString()} ${name}`).join(", ");
  const states = Object.entries(FILE_STATES).map(([state, name]) => [name, files[state]]);
  const types = (label, counts) => counts && h("p", {}, `${label}: ${listed(Object.entries(counts))}`);
  return factRow(
    "document",
    listed(states.filter(([, count]) => count)) || "None",
    types("Not read", files.not_read_by_type),
    types("Attachments not read", files.attachments_not_read_by_type),
  );
}

function problemRow({ id, name, reason, message }) {
  const opening = (id, label) => link({ view: "item", id }, "a", {}, label || "(no subject)");
  const subject = message?.id !== id && message && ["Attached to ", opening(message.id, message.title), " · "];
  const about = message && h("p", {}, subject, `From ${message.sender} · ${dayOf(message)}`);
  const row = factRow("alert", opening(id, name === id ? shownId(id) : name), about, reason);
  row.dataset.key = id;
  return row;
}

export function indexingBar(indexing) {
  if (!indexing) return null;
  const { done, total } = indexing;
  const text = total ? `Indexing: ${done.toLocaleString()} of ${total.toLocaleString()}` : "Looking for files";
  const bar = h("progress", { max: total || null, value: total ? done : null, "aria-label": "Indexing" });
  return h("div.indexing", {}, text, bar);
}

function showHealth(status) {
  const { indexing, problems = [], more_problems = 0 } = status ?? {};
  const faults = problems.length + more_problems;
  const percent = indexing && `${Math.floor((100 * indexing.done) / (indexing.total || 1))}%`;
  const label = percent ?? (faults ? counted(faults, "problem") : "Index");
  const health = faults || !status ? "faults" : "well";
  setChildren(byId("health"), h("i.dot", { "data-state": indexing ? "busy" : health }), label);
  byId("health").setAttribute("aria-label", indexing ? `Indexing, ${percent}` : label);
}

events.addEventListener("changed", async () => showHealth(await call("status").catch(() => null)));
