// The history view: what each change did, with its diff and its Undo button.

import { diffOf } from "./diff.js";
import { emptyState, errorState, h, icon, loading, notice, setChildren } from "./dom.js";
import { call } from "./host.js";
import { paged } from "./paging.js";
import { link, views } from "./router.js";
import { pathOf, shownId, sourceOf, sourceTag } from "./sources.js";
import { guardAgainstShift, outcomeOf, revealOutcome, undoButton } from "./undo.js";
import { counted, dateAndTime, nameOf } from "./formatting.js";

const OPEN_AT_FIRST = 3;
const ACTORS = { script: "a script ", outside: "another program " };
/** The verb for each operation and kind of effect. Any other effect's name is used as its verb. */
const VERBS = {
  write: { created: "wrote", edited: "rewrote" },
  attach: { created: "attached" },
  move: { edited: "updated links in" },
  rename: { edited: "renamed a heading, tag or property in" },
  undo: { created: "brought back", edited: "restored", deleted: "removed", moved: "moved back" },
};

views.history = async ({ id }, memory) => {
  let newest;
  const cards = await paged(memory, "Older changes", async (cursor) => {
    const history = await call("browser_history", { id, cursor });
    newest ??= history;
    const cardOf = (change, index) => changeCard(change, memory, !cursor && index < OPEN_AT_FIRST);
    return { rows: await Promise.all(history.changes.map(cardOf)), cursor: history.next_cursor };
  });
  const made = newest.changes.find(({ change }) => change === memory.outcome?.made);
  const advice = h("p", {}, "What your assistant or another program changes is listed here, and can be undone.");
  const content = h(
    "div.page",
    {},
    h("h1", {}, id ? `History of ${nameOf(id)}` : "History"),
    await outcomeOf(memory, made && h("div.deed", {}, describeChange(made))),
    notice(newest.notice),
    newest.changes.length ? cards : emptyState("history", "No changes yet", advice),
  );
  const onShown = () => {
    revealOutcome(memory);
    guardAgainstShift();
  };
  return { title: "History", place: id && nameOf(id), content, onShown };
};

export function describeChange({ operation, tallies }) {
  const clauses = tallies.map((tally, index) => [
    index > 0 && (index < tallies.length - 1 ? ", " : " and "),
    `${VERBS[operation]?.[tally.kind] ?? tally.kind} `,
    describeFiles(tally),
  ]);
  const [opening = "", ...rest] = [ACTORS[operation], clauses].flat(Infinity).filter(Boolean);
  return [opening.charAt(0).toUpperCase(), opening.slice(1), rest];
}

function describeFiles({ id, origin, count }) {
  const name = (text) => h("b", {}, h("bdi", {}, text));
  const source = sourceOf(id) && [" in ", sourceTag(id)];
  const way = origin && origin !== id && ` from ${pathOf(origin)} to ${pathOf(id)}`;
  if (count > 1) return [name(counted(count, "file")), way, source];
  return [origin ? [name(pathOf(origin)), " to ", name(pathOf(id))] : name(nameOf(id)), source];
}

async function changeCard(change, memory, isRecent) {
  const key = `change ${change.change}`;
  const state = (memory[key] ??= { open: isRecent || Boolean(change.conflicts) });
  const body = h("div", {});
  const load = async () =>
    setChildren(body, await diffOf(change.change, state).catch((error) => errorState(error, load)));
  const ontoggle = ({ target }) => {
    state.open = target.open;
    if (body.firstChild) return;
    setChildren(body, loading());
    load();
  };
  if (state.open) await load();
  const undone = (how) => (deed) =>
    h("small", {}, `Undid change ${deed.change}${how}`, deed.tallies.length > 0 && [": ", describeChange(deed)]);
  const facts = [`Change ${change.change}`, dateAndTime(change.time), change.by].filter(Boolean).join(" · ");
  const summary = h(
    "summary",
    {},
    icon("right"),
    h(
      "div",
      {},
      h("div.deed", {}, describeChange(change)),
      change.undoes.map(undone("")),
      change.undoes_in_part.map(undone(" in part")),
      h("small", {}, facts),
    ),
    change.status && h("span.badge", {}, change.status),
    change.can_undo && undoButton(change.change, memory),
  );
  const files = change.conflicts?.map((id) => h("div", {}, link({ view: "item", id }, "a", {}, shownId(id))));
  const conflicts = files && h("div.notice.files", {}, "Changed by someone else, and left alone:", files);
  return h("details.change", { open: state.open, "data-key": key, ontoggle }, summary, conflicts, body);
}
