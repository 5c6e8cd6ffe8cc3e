// Undo, which acts once for one intent, and what came of it.

import { attempt, byId, fact, h, icon, notice, toast, tool } from "./dom.js";
import { Unreachable, call } from "./host.js";
import { paged } from "./paging.js";
import { link, refresh } from "./router.js";
import { shownId } from "./sources.js";
import { counted } from "./wording.js";

const STILL_PIXELS = 12;
let isUndoing = false;
/** An undo shifts the list, so a second click in the same place may meet the Undo of another change. */
let lastClick = null;

const isAtLastClick = ({ x, y }) => lastClick && Math.hypot(x - lastClick.x, y - lastClick.y) < STILL_PIXELS;
addEventListener("pointermove", (event) => isAtLastClick(event) || (lastClick = null));
addEventListener("click", swallowSecondClick, { capture: true });

function swallowSecondClick(event) {
  if (!event.detail || !isAtLastClick(event)) return;
  event.preventDefault();
  event.stopPropagation();
  if (isUndoing || event.detail > 1) return;
  lastClick = null;
  toast("That was taken for a double click. Click again if you meant it.");
}

export function undoButton(change, memory) {
  const onclick = attempt(async (event) => {
    event.preventDefault();
    if (isUndoing || memory.outcome?.isUnseen) return;
    isUndoing = true;
    lastClick = event;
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
