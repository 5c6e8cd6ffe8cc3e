// The steps that Back and Forward walk. A step is a route, and the memory of how it was left.

import { inChat } from "./host.js";

const NUMBERS = ["page", "line"];
const STEPS_KEPT_FOR_RELOAD = 50;

export function addressOf({ view, ...fields }) {
  const named = view === usualView(fields) ? fields : { view, ...fields };
  return `#${new URLSearchParams(Object.entries(named).filter(([, value]) => value))}`;
}

export function routeOf(address) {
  const fields = Object.fromEntries(new URLSearchParams(address.slice(1)));
  for (const name of NUMBERS) fields[name] &&= Number.parseInt(fields[name]) || undefined;
  return { view: usualView(fields), ...fields };
}

const usualView = ({ id }) => (id ? "item" : "overview");

/** The browser's own history. The address is the route, and the state names the memory. */
class TabTrail {
  #memories = new Map();

  /** Gives the step that the tab is at. `onMove` gets each later one, and `onLeave` completes the last memory. */
  start({ onMove, onLeave }) {
    this.#memories = new Map(JSON.parse(sessionStorage.memories ?? "[]"));
    addEventListener("popstate", () => onMove(this.#current()));
    addEventListener("pagehide", () => {
      onLeave();
      sessionStorage.memories = JSON.stringify([...this.#memories].slice(-STEPS_KEPT_FOR_RELOAD));
    });
    return this.#current();
  }

  push(step) {
    history.pushState(this.#keyFor(step.memory), "", addressOf(step.route));
  }

  replace(step) {
    history.replaceState(this.#keyFor(step.memory, history.state), "", addressOf(step.route));
  }

  #keyFor(memory, key) {
    key ??= crypto.randomUUID();
    this.#memories.set(key, memory);
    return key;
  }

  #current() {
    return { route: routeOf(location.hash), memory: this.#memories.get(history.state) };
  }
}

/** A frame must not add to its chat's history, so it keeps its own. */
class FrameTrail {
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

export const trail = inChat ? new FrameTrail() : new TabTrail();
