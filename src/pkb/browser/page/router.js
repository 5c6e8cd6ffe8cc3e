// What the page shows. A route is flat data, such as {view: "item", id, line}, with the fields of the search.
// Back, a reload and a change to the base all come to the same: the view runs again, with the memory of its step.

import { byId, empty, failure, h, loading, put } from "./dom.js";
import { Unreachable, inChat } from "./host.js";
import { placeIn, returnTo } from "./place.js";
import { firstRevision } from "./revision.js";
import { sourceTag } from "./sources.js";
import { addressOf, trail } from "./trail.js";

const FLICKER_MILLISECONDS = 150;

/**
 * By name, async functions from a route and its memory to {title, place, actions, content, onShown}.
 * One that also gives an `id` corrects the route, as for a note that has moved. One that `isInterim` stands in for
 * something else, whose place is kept.
 */
export const views = {};
export const events = new EventTarget();
export let route = {};
/** Of the current step: its `pane`, the `place` in it, and what the `view` and the `sidebar` have noted. */
export let memory = {};

let runsBegun = 0;
let latestRunShown = 0;
let lastOutdatedRun = 0;
let painted = {};

export function startRouter() {
  const onMove = (step) => {
    notePlace();
    return arriveAt(step);
  };
  return arriveAt(trail.start({ onMove, onLeave: notePlace }));
}

function arriveAt(step) {
  route = step.route;
  memory = step.memory ?? { pane: route.view === "overview" ? "sidebar" : "main", view: {}, sidebar: {} };
  trail.replace({ route, memory });
  announceRoute();
  return refresh();
}

/** Takes a step to another view. The search stays. */
export function go(next, { reveal = true, focus = reveal } = {}) {
  const { query, kind, tag, days } = route;
  takeStep({ query, kind, tag, days, ...next }, { pane: reveal ? "main" : memory.pane, view: {} });
  if (focus) byId("view").focus({ preventScroll: true });
  return refresh();
}

/** Sets the fields of the search. Beginning one is a step, and typing on is not. */
export function goSearching(fields) {
  if (memory.isSearching) return amend(fields);
  takeStep({ ...route, ...fields }, { pane: "sidebar", view: memory.view, isSearching: true });
}

function takeStep(next, fresh) {
  notePlace();
  const isNew = addressOf(next) !== addressOf(route);
  [route, memory] = [next, { ...fresh, sidebar: structuredClone(memory.sidebar) }];
  trail[isNew ? "push" : "replace"]({ route, memory });
  announceRoute();
}

/** Changes the route of this step, and takes no new one. */
export function amend(fields) {
  route = { ...route, ...fields };
  trail.replace({ route, memory });
  announceRoute();
}

function announceRoute() {
  showPane(memory.pane);
  announce("route", route);
}

/** A narrow page shows one pane at a time. */
export function showPane(name) {
  document.body.dataset.pane = memory.pane = name;
}

export function announce(name, detail) {
  events.dispatchEvent(new CustomEvent(name, { detail }));
}

/** A real link, which in `pkb ui` also opens in a new tab. */
export function link(next, selector, attributes, ...children) {
  return leadTo(h(selector, attributes, children), next);
}

export function leadTo(anchor, next, how) {
  anchor.setAttribute("href", addressOf(next));
  anchor.onclick = anchor.onauxclick = (event) => {
    const wantsNewTab = event.button === 1 || event.ctrlKey || event.metaKey || event.shiftKey;
    if (event.button > 1 || (wantsNewTab && !inChat)) return;
    event.preventDefault();
    go(next, how);
  };
  return anchor;
}

/** Notes what a view has added to the screen by itself. A run of it that is under way would take that away again. */
export function remember(viewMemory, fields) {
  Object.assign(viewMemory, fields);
  lastOutdatedRun = runsBegun;
}

const isOnScreen = () => painted.view === memory.view;

function notePlace() {
  if (isOnScreen() && !painted.isInterim) memory.place = placeIn(byId("view"));
}

/** Runs the view of the current step, and shows what it gives. */
export async function refresh() {
  const [run, viewMemory] = [++runsBegun, memory.view];
  const isWanted = () => viewMemory === memory.view && run > latestRunShown;
  const showWaiting = () => isWanted() && !isOnScreen() && paint(interim(h("div.page", {}, loading())));
  const slow = setTimeout(showWaiting, FLICKER_MILLISECONDS);
  const view = Object.hasOwn(views, route.view) ? views[route.view] : unknownView;
  const shown = await runView(view, route, viewMemory).catch((error) => ({ error }));
  clearTimeout(slow);
  if (!isWanted()) return;
  if (run <= lastOutdatedRun) return refresh();
  latestRunShown = run;
  // What is on the screen is of more use than an error, and the page says that it has lost pkb.
  if (shown.error instanceof Unreachable && isOnScreen() && !painted.isInterim) return;
  paint(shown.error ? interim(failure(shown.error, refresh)) : shown);
}

async function runView(view, ...given) {
  await firstRevision();
  return view(...given);
}

const interim = (content) => ({ content, isInterim: true });
const unknownView = async () => ({ content: empty("alert", "This address leads nowhere") });

function paint(shown) {
  if (shown.id && shown.id !== route.id) amend({ id: shown.id });
  const fingerprint = [route.id, shown.title, shown.content.outerHTML].join("\n");
  if (isOnScreen() && fingerprint === painted.fingerprint) return;
  notePlace();
  painted = { view: memory.view, fingerprint, isInterim: shown.isInterim };
  fill(shown);
  if (memory.place && !shown.isInterim) returnTo(byId("view"), memory.place);
  shown.onShown?.({ isFirst: !memory.place });
}

function fill({ title = "", place, actions, content }) {
  document.title = title ? `${title} · pkb` : "pkb";
  put(byId("place"), title && sourceTag(route.id ?? ""), place && h("span", {}, `${place} / `), h("bdi", {}, title));
  put(byId("actions"), actions);
  put(byId("view"), content).scrollTop = 0;
}
