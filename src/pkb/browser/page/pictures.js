// Shows pictures, which the server sends as data. Each loads as it nears the screen, and again if its file changes.

import { byId, h, icon, messageText, setChildren } from "./dom.js";
import { Unreachable, call } from "./host.js";
import { events } from "./router.js";

const PICTURE = /\.(a?png|jpe?g|jfif|gif|webp|avif|bmp|svg|tiff?|hei[cf])$/i;
const MOST_KEPT_CHARS = 60e6;
/** The cache of {version, src, width, height} by page and id, with the least recently used first. */
const pictureCache = new Map();

export const isPicture = (id) => PICTURE.test(id);

/**
 * Builds a picture's element. It stays empty until it is attached, so loading does not affect the router's comparison
 * of views.
 */
export function picture(id, { page, alt = id, width, height } = {}) {
  const data = { "data-id": id, "data-page": page, "data-alt": alt, "data-width": width, "data-height": height };
  return h("own-picture", data);
}

/** Calls a tool that gives a `data_url` in parts, and joins them. */
export async function callForData(name, args) {
  const whole = await call(name, args);
  for (let cursor = whole.next_cursor; cursor;) {
    const part = await call(name, { ...args, cursor });
    whole.data_url += part.data_url;
    cursor = part.next_cursor;
  }
  return whole;
}

class LazyPicture extends HTMLElement {
  #shown;
  #isLoading = false;
  #isStale = false;
  #observer = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && this.#load(), {
    root: byId("view"),
    rootMargin: "800px",
  });
  #watch = () => this.#observer.observe(this);

  get #key() {
    return `${this.dataset.page} ${this.dataset.id}`;
  }

  connectedCallback() {
    if (pictureCache.has(this.#key)) this.#show(pictureCache.get(this.#key));
    events.addEventListener("changed", this.#watch);
    this.#watch();
  }

  disconnectedCallback() {
    events.removeEventListener("changed", this.#watch);
    this.#observer.disconnect();
  }

  async #load() {
    this.#observer.disconnect();
    this.#isStale = this.#isLoading;
    if (this.#isLoading) return;
    this.#isLoading = true;
    try {
      this.#show(await currentPicture(this.#key, this.dataset));
    } catch (error) {
      if (!(error instanceof Unreachable && this.#shown)) this.#showFailure(error);
    }
    this.#isLoading = false;
    if (this.#isStale) this.#watch();
  }

  #show(loaded) {
    if (loaded === this.#shown) return;
    const { alt, width = loaded.width, height } = this.dataset;
    const image = h("img", { src: loaded.src, alt, width });
    image.style.aspectRatio = height ? `${width} / ${height}` : `${loaded.width} / ${loaded.height}`;
    setChildren(this, image);
    this.#shown = loaded;
  }

  #showFailure(error) {
    setChildren(this, h("span.notice", { title: error.message }, icon("alert"), messageText("span", error.message)));
    this.#shown = undefined;
    pictureCache.delete(this.#key);
  }
}
customElements.define("own-picture", LazyPicture);

async function currentPicture(key, { id, page }) {
  const kept = pictureCache.get(key);
  const args = { id, page: page && Number(page), if_not_version: kept?.version };
  const { version, data_url: src } = await callForData("browser_picture", args);
  const current = src ? { version, src, ...(await sizeOfPicture(src)) } : kept;
  pictureCache.delete(key);
  pictureCache.set(key, current);
  let room = MOST_KEPT_CHARS;
  for (const [name, { src }] of [...pictureCache].reverse()) {
    room -= src.length;
    if (room < 0) pictureCache.delete(name);
  }
  return current;
}

function sizeOfPicture(src) {
  return new Promise((resolve, reject) => {
    const onload = ({ target }) => resolve({ width: target.naturalWidth, height: target.naturalHeight });
    h("img", { src, onload, onerror: () => reject(new Error("The picture is damaged.")) });
  });
}
