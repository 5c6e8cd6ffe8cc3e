// Shows the diff of a change, in colour.

import { h, notice } from "./dom.js";
import { call } from "./host.js";
import { paged } from "./paging.js";
import { link } from "./router.js";
import { shownId } from "./sources.js";

export async function diffOf(change, memory) {
  const lines = await paged(memory, "More of this change", async (cursor) => {
    const { diff, next_cursor } = await call("history", { change, cursor });
    return { rows: diff ? diffLines(diff) : notice("No text changed."), cursor: next_cursor };
  });
  return h("div.diff", { "data-key": `diff ${change}` }, lines);
}

function diffLines(diff) {
  const lines = diff.replace(/\n$/, "").split("\n");
  // A removed line that starts with dashes looks like a file's heading. So a heading is a `---` line and a `+++` line
  // that no added or unchanged line follows.
  const isHeading = (at) =>
    lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ") && !/^[ +]/.test(lines[at + 2] ?? "");
  return lines.map((line, at) => {
    if (isHeading(at)) return diffHeading(line, lines[at + 1]);
    if (line.startsWith("rename from "))
      return diffHeading(
        `--- a/${line.slice("rename from ".length)}`,
        `+++ b/${lines[at + 1]?.slice("rename to ".length) ?? ""}`,
      );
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
      .slice("--- ".length)
      .replace(/^[ab]\//, "")
      .replace(/^\/dev\/null$/, ""),
  );
  if (!after) return h("div.file", {}, shownId(before), h("span.badge", {}, "deleted"));
  const name = link({ view: "item", id: after }, "a", {}, shownId(after));
  return h(
    "div.file",
    {},
    before && before !== after && [shownId(before), " → "],
    name,
    !before && h("span.badge", {}, "new"),
  );
}

/** Returns a line's text. If it is one of a single pair of removed and added lines, the words that differ are bold. */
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
