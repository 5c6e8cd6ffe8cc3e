// The Tasks view: the open tasks, grouped by due date.

import { emptyState, h, icon, notice } from "./dom.js";
import { call } from "./host.js";
import { paged } from "./paging.js";
import { link, views } from "./router.js";
import { sourceTag } from "./sources.js";
import { indexingBar } from "./status.js";
import { counted, daysAgo, nameOf, shortDay } from "./formatting.js";

const WHEN_DUE = { overdue: "Overdue", today: "Today", later: "Later", undated: "No due date" };

views.tasks = async (route, memory) => {
  const groups = [];
  // The groups load one after the other, since each concurrent query would start a worker of its own.
  for (const when in WHEN_DUE) groups.push(await taskGroup(when, (memory[when] ??= {})));
  const count = groups.reduce((sum, { total }) => sum + total, 0);
  const caveats = groups.at(-1);
  const none = emptyState("task", "No open tasks", h("p", {}, "A line such as “- [ ] Call Ann” in a note is a task."));
  const content = h(
    "div.page",
    {},
    h("h1", {}, count ? counted(count, "open task") : "Tasks"),
    notice(caveats.notice),
    caveats.indexing && notice("The index is not complete yet, so tasks may be missing."),
    indexingBar(caveats.indexing),
    groups.map(({ fold }) => fold),
    !count && !caveats.indexing && none,
  );
  return { title: "Tasks", content };
};

async function taskGroup(when, memory) {
  const today = daysAgo(0);
  let first;
  const rows = await paged(memory, "More tasks", async (cursor) => {
    const page = await call("browser_tasks", { when, today, cursor });
    first ??= page;
    return { rows: page.tasks.map((task) => taskRow(task, when)), cursor: page.next_cursor };
  });
  const summary = h("summary.label", {}, `${WHEN_DUE[when]} · ${first.total.toLocaleString()}`);
  return { ...first, fold: first.total > 0 && h("details.tasks", { open: true, "data-key": when }, summary, rows) };
}

function taskRow({ id, line, text, section, status, due, scheduled, priority, recurrence }, when) {
  const facts = [
    [nameOf(id), section !== nameOf(id) && section].filter(Boolean).join(" › "),
    status === "doing" && "in progress",
    priority && `${priority} priority`,
    scheduled && `scheduled ${shortDay(scheduled)}`,
    recurrence,
  ];
  return link(
    { view: "item", id, line },
    `a.fact.${when}`,
    { title: id, "data-key": `${id} ${text}` },
    icon("task"),
    h(
      "div",
      {},
      h("b", { dir: "auto" }, text || "(no text)"),
      h("small", {}, sourceTag(id), facts.filter(Boolean).join(" · ")),
    ),
    due && h("time", {}, shortDay(due)),
  );
}
