// Decides what the page shows. A route is flat data, such as {view: "item", id, line}, plus the search's fields. A step
// is one entry of the history: a route, and a memory of how the reader left it. Back, a reload and a change to the base
// all do the same: they run the view again, with the memory of its step.

import { byId, emptyState, errorState, h, loading, setChildren } from "./dom.js";
import { Unreachable, inChat } from "./host.js";
import { capturePosition, restorePosition } from "./position.js";
import { firstRevision } from "./revision.js";
import { sourceTag } from "./sources.js";
import { addressOf, stepHistory } from "./steps.js";

const FLICKER_MILLISECONDS = 150;

/**
 * The views by name. Each is `async (route, memory) => ({title, place, actions, content, onShown})`.
 *
 * A view that also returns an `id` corrects the route, as for a note that has moved. One that returns `isInterim` is
 * temporary, and does not overwrite the saved scroll position.
 */
export const views = {};
export const events = new EventTarget();
export let route = {};
/**
 * The current step's memory: the `pane` shown, the scroll position (`place`), and the state of `view` and `sidebar`.
 */
export let memory = {};

let runsBegun = 0;
let latestRunShown = 0;
let lastOutdatedRun = 0;
let painted = {};

export function startRouter() {
  const onMove = (step) => {
    savePosition();
    return arriveAt(step);
  };
  return arriveAt(stepHistory.start({ onMove, onLeave: savePosition }));
}

function arriveAt(step) {
  route = step.route;
  memory = step.memory ?? { pane: route.view === "overview" ? "sidebar" : "main", view: {}, sidebar: {} };
  stepHistory.replace({ route, memory });
  announceRoute();
  return refresh();
}

/** Takes a step to another view, and keeps the search. */
export function go(next, { reveal = true, focus = reveal } = {}) {
  const { query, kind, tag, days } = route;
  takeStep({ query, kind, tag, days, ...next }, { pane: reveal ? "main" : memory.pane, view: {} });
  if (focus) byId("view").focus({ preventScroll: true });
  return refresh();
}

/** Sets the fields of the search. Starting a search is a new step, and further typing is not. */
export function goSearching(fields) {
  if (memory.isSearching) return amendRoute(fields);
  takeStep({ ...route, ...fields }, { pane: "sidebar", view: memory.view, isSearching: true });
}

function takeStep(next, fresh) {
  savePosition();
  const isNew = addressOf(next) !== addressOf(route);
  route = next;
  memory = { ...fresh, sidebar: structuredClone(memory.sidebar) };
  if (isNew) stepHistory.push({ route, memory });
  else stepHistory.replace({ route, memory });
  announceRoute();
}

/** Changes the route of the current step, without taking a new one. */
export function amendRoute(fields) {
  route = { ...route, ...fields };
  stepHistory.replace({ route, memory });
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

/** Builds a link to a route. It has a real address, so in `pkb ui` it can be opened in a new tab. */
export function link(next, selector, attributes, ...children) {
  return linkToRoute(h(selector, attributes, children), next);
}

export function linkToRoute(anchor, next, how) {
  anchor.setAttribute("href", addressOf(next));
  anchor.onclick = anchor.onauxclick = (event) => {
    const wantsNewTab = event.button === 1 || event.ctrlKey || event.metaKey || event.shiftKey;
    if (event.button > 1 || (wantsNewTab && !inChat)) return;
    event.preventDefault();
    go(next, how);
  };
  return anchor;
}

/**
 * Records what a view has loaded since it ran, such as a further page. A run in progress is discarded, since it would
 * remove that again.
 */
export function remember(viewMemory, fields) {
  Object.assign(viewMemory, fields);
  lastOutdatedRun = runsBegun;
}

const isOnScreen = () => painted.view === memory.view;

function savePosition() {
  if (isOnScreen() && !painted.isInterim) memory.place = capturePosition(byId("view"));
}

/** Runs the view of the current step, and shows what it gives. */
export async function refresh() {
  const run = ++runsBegun;
  const viewMemory = memory.view;
  const isWanted = () => viewMemory === memory.view && run > latestRunShown;
  const showWaiting = () => isWanted() && !isOnScreen() && paint(interim(h("div.page", {}, loading())));
  const slow = setTimeout(showWaiting, FLICKER_MILLISECONDS);
  const view = Object.hasOwn(views, route.view) ? views[route.view] : unknownView;
  const shown = await runView(view, route, viewMemory).catch((error) => ({ error }));
  clearTimeout(slow);
  if (!isWanted()) return;
  if (run <= lastOutdatedRun) return refresh();
  latestRunShown = run;
  // Stale content is more useful than an error, and polling.js warns of the lost connection.
  if (shown.error instanceof Unreachable && isOnScreen() && !painted.isInterim) return;
  paint(shown.error ? interim(errorState(shown.error, refresh)) : shown);
}

async function runView(view, ...given) {
  await firstRevision();
  return view(...given);
}

const interim = (content) => ({ content, isInterim: true });
const unknownView = async () => ({ content: emptyState("alert", "This address leads nowhere") });

function paint(shown) {
  if (shown.id && shown.id !== route.id) amendRoute({ id: shown.id });
  const fingerprint = [route.id, shown.title, shown.content.outerHTML].join("\n");
  if (isOnScreen() && fingerprint === painted.fingerprint) return;
  savePosition();
  painted = { view: memory.view, fingerprint, isInterim: shown.isInterim };
  fill(shown);
  if (memory.place && !shown.isInterim) restorePosition(byId("view"), memory.place);
  shown.onShown?.({ isFirst: !memory.place });
}

function fill({ title = "", place, actions, content }) {
  document.title = title ? `${title} · pkb` : "pkb";
  setChildren(
    byId("place"),
    title && sourceTag(route.id ?? ""),
    place && h("span", {}, `${place} / `),
    h("bdi", {}, title),
  );
  setChildren(byId("actions"), actions);
  setChildren(byId("view"), content).scrollTop = 0;
}
