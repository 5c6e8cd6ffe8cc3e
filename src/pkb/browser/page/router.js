// What the main pane shows. A route is plain data, such as {view: "item", id, page, section}.

import { byId, failure, h, loading, put } from "./dom.js";
import { inChat } from "./host.js";

/** By name, functions from a route to {title, place, actions, content, onShown}. */
export const views = {};
export const events = new EventTarget();

// In a tab the browser keeps the trail. A frame must not add to its chat's history, so it keeps its own.
const trail = [];
let position = -1;
let latestVisit = 0;
export let route = {};

export function go(next, { reveal = true, focus = reveal } = {}) {
  const isNew = JSON.stringify(next) !== JSON.stringify(route);
  if (inChat && isNew) trail.splice(++position, Infinity, next);
  else if (isNew) history[route.view ? "pushState" : "replaceState"](next, "");
  if (reveal) showPane("main");
  if (focus) byId("view").focus({ preventScroll: true });
  return visit(next);
}

export function step(by) {
  if (trail[position + by]) visit(trail[(position += by)]);
}

addEventListener("popstate", ({ state }) => state && visit(state));

/** A narrow page shows one pane at a time. */
export function showPane(name) {
  document.body.dataset.pane = name;
}

export function announce(name, detail) {
  events.dispatchEvent(new CustomEvent(name, { detail }));
}

export async function visit(next) {
  const thisVisit = ++latestVisit;
  route = next;
  byId("back").disabled = position < 1;
  byId("forward").disabled = position >= trail.length - 1;
  announce("route", next);
  // A quick answer replaces the old view without a flicker in between.
  const slow = setTimeout(() => thisVisit === latestVisit && paint({ content: h("div.page", {}, loading()) }), 150);
  const shown = await views[next.view](next).catch((error) => ({ content: failure(error, () => visit(next)) }));
  clearTimeout(slow);
  if (thisVisit === latestVisit) paint(shown);
}

function paint({ title = "", place, actions, content, onShown }) {
  document.title = title ? `${title} · pkb` : "pkb";
  put(byId("place"), place && h("span", {}, `${place} / `), title);
  put(byId("actions"), actions);
  put(byId("view"), content).scrollTop = 0;
  onShown?.();
}

export const openItem = (id, where = {}) => go({ view: "item", id, ...where });
