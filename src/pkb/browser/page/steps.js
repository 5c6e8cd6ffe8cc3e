// Keeps the history for Back and Forward. A step is a route, and the memory of how the reader left it.

import { inChat } from "./host.js";

const NUMBERS = ["page", "line"];
const STEPS_KEPT_FOR_RELOAD = 50;
const ADDRESS_PAUSE_MILLISECONDS = 300;

export function addressOf({ view, ...fields }) {
  const named = view === defaultView(fields) ? fields : { view, ...fields };
  return `#${new URLSearchParams(Object.entries(named).filter(([, value]) => value))}`;
}

function routeOf(address) {
  const fields = Object.fromEntries(new URLSearchParams(address.slice(1)));
  for (const name of NUMBERS) fields[name] &&= Number.parseInt(fields[name]) || undefined;
  return { view: defaultView(fields), ...fields };
}

const defaultView = ({ id }) => (id ? "item" : "overview");

/** Uses the browser's own history. An entry's state is the key of its step, and its address shows the route. */
class TabHistory {
  #steps = new Map();
  #pause;

  /**
   * Returns the tab's current step. `onMove` gets each later one, and `onLeave` is called before the steps are saved.
   */
  start({ onMove, onLeave }) {
    this.#steps = new Map(JSON.parse(sessionStorage.steps ?? "[]"));
    addEventListener("popstate", () => onMove(this.#current()));
    addEventListener("pagehide", () => {
      onLeave();
      sessionStorage.steps = JSON.stringify([...this.#steps].slice(-STEPS_KEPT_FOR_RELOAD));
    });
    return this.#current();
  }

  push(step) {
    history.pushState(crypto.randomUUID(), "", addressOf(step.route));
    this.#steps.set(history.state, step);
  }

  /** Writing the address takes a browser as long as a search takes pkb, so it waits for a pause in typing. */
  replace(step) {
    if (!history.state) history.replaceState(crypto.randomUUID(), "", addressOf(step.route));
    this.#steps.set(history.state, step);
    clearTimeout(this.#pause);
    const writeAddress = () => history.replaceState(history.state, "", addressOf(this.#current().route));
    this.#pause = setTimeout(writeAddress, ADDRESS_PAUSE_MILLISECONDS);
  }

  #current() {
    return this.#steps.get(history.state) ?? { route: routeOf(location.hash) };
  }
}

/** Keeps a history of its own, since a frame must not add to its chat's. */
class FrameHistory {
  #steps = [];
  #position = 0;

  start({ onMove }) {
    this.onMove = onMove;
    return { route: routeOf("") };
  }

  push(step) {
    this.#steps.splice(++this.#position, Infinity, step);
  }

  replace(step) {
    this.#steps[this.#position] = step;
  }

  canMove(by) {
    return this.#position + by in this.#steps;
  }

  move(by) {
    if (!this.canMove(by)) return;
    this.#position += by;
    this.onMove(this.#steps[this.#position]);
  }
}

export const stepHistory = inChat ? new FrameHistory() : new TabHistory();
