// Pictures, which the server gives as data. Each loads as it nears the screen, and again only when its file changes.

import { byId, h, icon, put, sentence } from "./dom.js";
import { Unreachable, call } from "./host.js";
import { events } from "./router.js";

const PICTURE = /\.(a?png|jpe?g|jfif|gif|webp|avif|bmp|svg|tiff?|hei[cf])$/i;
const MOST_KEPT_CHARS = 60e6;
/** By id and page, the least recently used first: {version, src, width, height}. */
const keptPictures = new Map();

export const isPicture = (id) => PICTURE.test(id);

/** It is empty until it is on the page, so a view is the same with and without the pictures that it has loaded. */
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

class OwnPicture extends HTMLElement {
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
    if (keptPictures.has(this.#key)) this.#show(keptPictures.get(this.#key));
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
    put(this, image);
    this.#shown = loaded;
  }

  #showFailure(error) {
    put(this, h("span.notice", { title: error.message }, icon("alert"), sentence("span", error.message)));
    this.#shown = undefined;
    keptPictures.delete(this.#key);
  }
}
customElements.define("own-picture", OwnPicture);

async function currentPicture(key, { id, page }) {
  const kept = keptPictures.get(key);
  const args = { id, page: page && Number(page), if_not_version: kept?.version };
  const { version, data_url: src } = await callForData("browser_picture", args);
  const current = src ? { version, src, ...(await sizeOfPicture(src)) } : kept;
  keptPictures.delete(key);
  keptPictures.set(key, current);
  let room = MOST_KEPT_CHARS;
  for (const [name, { src }] of [...keptPictures].reverse()) if ((room -= src.length) < 0) keptPictures.delete(name);
  return current;
}

function sizeOfPicture(src) {
  return new Promise((resolve, reject) => {
    const onload = ({ target }) => resolve({ width: target.naturalWidth, height: target.naturalHeight });
    h("img", { src, onload, onerror: () => reject(new Error("The picture is damaged.")) });
  });
}
