// Undo, which acts once for one intent, and what came of it.

import { attempt, byId, fact, h, icon, notice, toast, tool } from "./dom.js";
import { Unreachable, call } from "./host.js";
import { paged } from "./paging.js";
import { link, refresh } from "./router.js";
import { shownId } from "./sources.js";
import { counted } from "./wording.js";

const STILL_PIXELS = 12;
const MILLISECONDS_TO_NOTICE = 2000;
let isUndoing = false;
let pointer = { x: -1, y: -1 };
let pointedAt;
/** When the list shifts, a click in the same place meets the Undo of another change: {x, y, until, reason}. */
let guard = null;

const isGuarded = ({ x, y }) => performance.now() < guard?.until && Math.hypot(x - guard.x, y - guard.y) < STILL_PIXELS;
const changeAt = ({ x, y }) => document.elementFromPoint(x, y)?.closest(".change")?.dataset.key;

addEventListener("pointermove", (event) => {
  [pointer, pointedAt] = [event, event.target.closest?.(".change")?.dataset.key];
  if (!isGuarded(event)) guard = null;
});
addEventListener("click", swallowGuardedClick, { capture: true });

function swallowGuardedClick(event) {
  if (!event.detail || !isGuarded(event)) return;
  event.preventDefault();
  event.stopPropagation();
  if (isUndoing || event.detail > 1) return;
  toast(`${guard.reason} Click again if you meant it.`);
  guard = null;
}

/** Call it when the list has been painted anew. */
export function guardAgainstShift() {
  const [before, { x, y }] = [pointedAt, pointer];
  pointedAt = changeAt(pointer);
  if (!before || before === pointedAt || isGuarded(pointer)) return;
  guard = { x, y, until: performance.now() + MILLISECONDS_TO_NOTICE, reason: "The list has just moved." };
}

export function undoButton(change, memory) {
  const onclick = attempt(async (event) => {
    event.preventDefault();
    if (isUndoing || memory.outcome?.isUnseen) return;
    isUndoing = true;
    guard = { x: event.x, y: event.y, until: Infinity, reason: "That was taken for a double click." };
    await undo(change, memory).finally(() => (isUndoing = false));
  });
  const onkeydown = (event) => event.repeat && event.key === "Enter" && event.preventDefault();
  return h("button.button", { onclick, onkeydown }, icon("undo"), "Undo");
}

async function undo(change, memory) {
  const answer = await call("undo", { change }).catch((error) => {
    if (error instanceof Unreachable) throw error;
    return { notice: error.message };
  });
  memory.outcome = { change, made: answer.change, message: answer.notice, time: Date.now(), isUnseen: true };
  refresh();
}

/** It takes the focus, so that a further Enter meets no button. */
export function revealOutcome({ outcome }) {
  const element = byId("view").querySelector(".outcome");
  if (!outcome?.isUnseen || element?.dataset.key !== String(outcome.time)) return;
  outcome.isUnseen = false;
  element.focus({ preventScroll: true });
}

/** It stays until it is closed, or until the next undo. `deed` says what the undo did. */
export async function outcomeOf(memory, deed) {
  if (!memory.outcome) return null;
  const { change, made, message, time } = memory.outcome;
  const close = () => {
    memory.outcome = null;
    refresh();
  };
  const obstacles = message && (await obstaclesTo(memory.outcome).catch(() => null));
  const title = made ? `Undid change ${change}${obstacles ? " in part" : ""}` : `Change ${change} was not undone`;
  const attributes = { role: message ? "alert" : "status", tabindex: -1, "data-key": time };
  const head = [tool("close", "Close", close), h("b", {}, title)];
  return h("div.outcome", attributes, head, deed, notice(message), obstacles);
}

async function obstaclesTo(outcome) {
  let count;
  const rows = await paged(outcome, "More files", async (cursor) => {
    const { files, total, next_cursor } = await call("browser_obstacles", { change: outcome.change, cursor });
    count = total;
    const rowOf = ({ id, reason }) => fact("alert", link({ view: "item", id }, "a", {}, shownId(id)), reason);
    return { rows: files.map(rowOf), cursor: next_cursor };
  });
  return count > 0 && [h("p.label", {}, `${counted(count, "file")} in the way`), rows];
}
