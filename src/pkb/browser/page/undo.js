// The Undo button, its guard against accidental clicks, and the report of what an undo did.

import { byId, factRow, h, icon, iconButton, notice, toast, toastOnError } from "./dom.js";
import { Unreachable, call } from "./host.js";
import { paged } from "./paging.js";
import { link, refresh } from "./router.js";
import { shownId } from "./sources.js";
import { counted } from "./formatting.js";

const STILL_PIXELS = 12;
const MILLISECONDS_TO_NOTICE = 2000;
let isUndoing = false;
let pointer = { x: -1, y: -1 };
let pointedAt;
/**
 * Blocks clicks near a point for a time: {x, y, until, reason}. After the list shifts, a click in the same place would
 * hit the Undo of another change.
 */
let guard = null;

const isGuarded = ({ x, y }) => performance.now() < guard?.until && Math.hypot(x - guard.x, y - guard.y) < STILL_PIXELS;
const changeAt = ({ x, y }) => document.elementFromPoint(x, y)?.closest(".change")?.dataset.key;

addEventListener("pointermove", (event) => {
  pointer = event;
  pointedAt = event.target.closest?.(".change")?.dataset.key;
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

/** Blocks the next click if a repaint has moved another change under the pointer. */
export function guardAgainstShift() {
  const before = pointedAt;
  const { x, y } = pointer;
  pointedAt = changeAt(pointer);
  if (!before || before === pointedAt || isGuarded(pointer)) return;
  guard = { x, y, until: performance.now() + MILLISECONDS_TO_NOTICE, reason: "The list has just moved." };
}

export function undoButton(change, memory) {
  const onclick = toastOnError(async (event) => {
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

/** Moves the focus to a new outcome, so that a second Enter does not press an Undo button. */
export function revealOutcome({ outcome }) {
  const element = byId("view").querySelector(".outcome");
  if (!outcome?.isUnseen || element?.dataset.key !== String(outcome.time)) return;
  outcome.isUnseen = false;
  element.focus({ preventScroll: true });
}

/** Builds the report of the last undo, which stays until it is closed or replaced. `description` says what was done. */
export async function outcomeOf(memory, description) {
  if (!memory.outcome) return null;
  const { change, made, message, time } = memory.outcome;
  const close = () => {
    memory.outcome = null;
    refresh();
  };
  const obstacles = message && (await obstaclesTo(memory.outcome).catch(() => null));
  const title = made ? `Undid change ${change}${obstacles ? " in part" : ""}` : `Change ${change} was not undone`;
  const attributes = { role: message ? "alert" : "status", tabindex: -1, "data-key": time };
  const head = [iconButton("close", "Close", close), h("b", {}, title)];
  return h("div.outcome", attributes, head, description, notice(message), obstacles);
}

async function obstaclesTo(outcome) {
  let count;
  const rows = await paged(outcome, "More files", async (cursor) => {
    const { files, total, next_cursor } = await call("browser_obstacles", { change: outcome.change, cursor });
    count = total;
    const rowOf = ({ id, reason }) => factRow("alert", link({ view: "item", id }, "a", {}, shownId(id)), reason);
    return { rows: files.map(rowOf), cursor: next_cursor };
  });
  return count > 0 && [h("p.label", {}, `${counted(count, "file")} in the way`), rows];
}
