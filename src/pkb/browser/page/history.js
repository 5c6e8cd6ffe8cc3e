// The history: each change as a coloured diff, with Undo.

import { attempt, empty, failure, h, icon, loading, moreButton, notice, put, toast } from "./dom.js";
import { call } from "./host.js";
import { openItem, refresh, views } from "./router.js";
import { counted, moment, nameOf } from "./wording.js";

const OPEN_AT_FIRST = 3;
const VERBS = { write: "Wrote", edit: "Edited", move: "Moved", delete: "Deleted", undo: "Undid a change to" };

views.history = async ({ id }) => {
  const [history, { read_only }] = await Promise.all([
    call("history", { id }),
    call("open_browser", { view: "history" }),
  ]);
  const cardsOf = ({ changes, next_cursor: cursor }, open = 0) => [
    changes.map((change, index) => changeCard(change, index < open, read_only)),
    cursor && moreButton("Older changes", async () => cardsOf(await call("history", { id, cursor }))),
  ];
  const none = empty(
    "history",
    "No changes yet",
    h("p", {}, "Whatever your assistant writes is listed here, and can be undone."),
  );
  const content = h(
    "div.page",
    {},
    h("h1", {}, id ? `History of ${nameOf(id)}` : "History"),
    history.changes.length ? cardsOf(history, OPEN_AT_FIRST) : none,
  );
  return { title: "History", place: id && nameOf(id), content };
};

export function describeChange({ operation, ids, more_ids = 0 }) {
  // A move lists each file under both its names.
  const others = operation === "move" ? 0 : ids.length - 1 + more_ids;
  const verb = VERBS[operation] ?? `${operation.replaceAll("_", " ")}:`;
  return [
    h("span.verb", {}, verb),
    " ",
    h("b", {}, nameOf(ids[0] ?? "")),
    others > 0 && ` and ${counted(others, "other")}`,
  ];
}

function changeCard(change, open, readOnly) {
  const body = h("div", {});
  const load = async () => {
    put(body, loading());
    put(body, await diffPart(change.change).catch((error) => failure(error, load)));
  };
  const undo = attempt(async (event) => {
    event.preventDefault();
    button.disabled = true;
    const { ids } = await call("undo", { change: change.change }).finally(() => (button.disabled = false));
    toast(`Restored ${ids.length === 1 ? nameOf(ids[0]) : counted(ids.length, "file")}.`);
    await refresh();
  });
  const button = h("button.button", { onclick: undo }, icon("undo"), "Undo");
  const when = [moment(change.time), change.by].filter(Boolean).join(" · ");
  const summary = h(
    "summary",
    {},
    icon("right"),
    h("div", {}, h("div", {}, describeChange(change)), h("small", {}, when)),
    change.status && h("span.badge", {}, change.status),
    !readOnly && change.status !== "undone" && button,
  );
  const conflicts =
    change.conflicts && notice(`Changed by someone else, and left alone: ${change.conflicts.join(", ")}`);
  return h("details.change", { open, ontoggle: () => body.firstChild || load() }, summary, conflicts, body);
}

async function diffPart(change, cursor) {
  const { diff, next_cursor } = await call("history", { change, cursor });
  const lines = diff ? h("div.diff", {}, diffLines(diff)) : notice("No text changed.");
  return [lines, next_cursor && moreButton("More of this change", () => diffPart(change, next_cursor))];
}

function diffLines(diff) {
  const lines = diff.replace(/\n$/, "").split("\n");
  // A removed line of dashes looks like a file's heading, so a heading is a pair that no ordinary line follows.
  const isHeading = (at) =>
    lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ") && !/^[ +]/.test(lines[at + 2] ?? "");
  return lines.map((line, at) => {
    if (isHeading(at)) return diffHeading(line, lines[at + 1]);
    if (line.startsWith("rename from "))
      return diffHeading(`--- a/${line.slice(12)}`, `+++ b/${lines[at + 1]?.slice(10) ?? ""}`);
    if (line.startsWith("rename to ")) return null;
    if (isHeading(at - 1) || line.startsWith("\\") || (line.startsWith("@@") && isHeading(at - 2))) return null;
    if (line.startsWith("@@")) return h("div.gap", {}, "⋯");
    if (line.startsWith("+")) return h("ins", {}, changedPart(line, lines[at - 1], lines[at + 1], "-"));
    if (line.startsWith("-")) return h("del", {}, changedPart(line, lines[at + 1], lines[at - 1], "+"));
    return h("div", {}, line.replace(/^ /, ""));
  });
}

function diffHeading(...sides) {
  const [before, after] = sides.map((side) =>
    side
      .slice(4)
      .replace(/^[ab]\//, "")
      .replace(/^\/dev\/null$/, ""),
  );
  if (!after) return h("div.file", {}, before, h("span.badge", {}, "deleted"));
  const name = h("button", { onclick: () => openItem(after) }, after);
  return h("div.file", {}, before && before !== after && `${before} → `, name, !before && h("span.badge", {}, "new"));
}

/** Where one line replaces another, the words that differ stand out. */
function changedPart(line, counterpart, neighbour, sign) {
  if (counterpart?.[0] !== sign || neighbour?.[0] === line[0]) return line.slice(1);
  const [words, others] = [line, counterpart].map((text) => text.slice(1).split(/(?<=\s)/));
  const most = Math.min(words.length, others.length);
  let [start, end] = [0, 0];
  while (start < most && words[start] === others[start]) start++;
  while (start + end < most && words.at(-1 - end) === others.at(-1 - end)) end++;
  if (start + end === 0) return line.slice(1);
  const text = (from, to) => words.slice(from, to).join("");
  return [text(0, start), h("b", {}, text(start, words.length - end)), text(words.length - end)];
}
