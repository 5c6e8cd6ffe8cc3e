// Builds elements. Strings always become text nodes, so a name or a snippet is never read as markup.

import { termFor } from "./terms.js";

const ICONS = {
  alert: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  ask: "M2 3h12v8H7l-3 2.5V11H2z",
  base: "M2 3h12v10H2zM2 6.5h12M6.5 3v10",
  canvas: "M2 2.5h6v4.5H2zM8 9h6v4.5H8zM5 7v4.25h3",
  check: "M3 8.5l3.2 3L13 4.5",
  clip: "M12.5 7.5l-4.6 4.6a2.8 2.8 0 01-4-4l5-5a1.8 1.8 0 012.6 2.6L6.7 10.5a.8.8 0 01-1.2-1.2L9.5 5.3",
  close: "M4 4l8 8M12 4l-8 8",
  document: "M3.5 1.75h5.5l3.5 3.5v9h-9zM9 1.75v3.5h3.5",
  download: "M8 2.5v8M4.5 7.5L8 11l3.5-3.5M3 13.5h10",
  expand: "M9.5 2.5h4v4M6.5 13.5h-4v-4M13.5 2.5L9.5 6.5M2.5 13.5l4-4",
  external: "M6.5 3H3v10h10V9.5M9.5 2.5h4v4M13.5 2.5l-6 6",
  folder: "M1.75 3h4.25l1.5 2h6.75v8H1.75z",
  history: "M2.3 8a5.7 5.7 0 101.7-4L2.3 5.7M2.3 2.7v3h3M8 5v3.2l2 1.3",
  home: "M2.5 7L8 2.3 13.5 7v6.5H10V9.5H6v4H2.5z",
  left: "M10 3.5L5.5 8l4.5 4.5",
  message: "M2 3.5h12v9H2zM2 4.5l6 4.5 6-4.5",
  minus: "M3.5 8h9",
  note: "M3 2h10v12H3zM5.75 5.5h4.5M5.75 8h4.5M5.75 10.5h2.5",
  plus: "M3.5 8h9M8 3.5v9",
  picture: "M2 3h12v10H2zM2 11l3.5-3.5 3 3 2-1.5L14 12M10.5 6v.01",
  right: "M6 3.5L10.5 8 6 12.5",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.5 10.5l3 3",
  sidebar: "M2 3h12v10H2zM6 3v10",
  source: "M2 9l2-6h8l2 6v4H2zM2 9h12M11.5 11v.01",
  task: "M3 3h10v10H3z",
  undo: "M5.5 3L2.5 6l3 3M2.5 6h7.25a3.5 3.5 0 010 7H7",
};

export const byId = (id) => document.getElementById(id);

/** Builds an element: `h("a.link", {onclick, title}, child, ...)`. False or missing values are left out. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return populate(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export function svg(tag, attributes, ...children) {
  return populate(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces an element's children. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function populate(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return setChildren(element, children);
}

export function icon(name) {
  const path = svg("path", { d: ICONS[name] ?? ICONS.document });
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, path);
}

export function iconButton(name, label, onclick) {
  return h("button.tool", { "aria-label": label, title: label, onclick }, icon(name));
}

export function section(title, ...content) {
  return h("section", {}, h("h2.label", {}, title), content);
}

export function emptyState(name, title, ...advice) {
  return h("div.empty", {}, icon(name), h("strong", {}, title), advice);
}

export function errorState(error, retry) {
  const again = h("button.button", { onclick: retry }, "Try again");
  return h("div", { role: "alert" }, emptyState("alert", "That did not work", messageText("p", error.message), again));
}

export function loading() {
  return h(
    "div.loading",
    { role: "progressbar", "aria-label": "Loading" },
    [1, 2, 3, 4].map(() => h("i", {})),
  );
}

/** Shows one of pkb's messages. A name between backticks becomes the page's term for it, or else code. */
export function messageText(selector, text) {
  const parts = text.split(/`([^`]+)`/);
  const named = (name, index) => termFor(name, parts[index - 1]) || h("code", {}, name);
  return h(
    selector,
    {},
    parts.map((part, index) => (index % 2 ? named(part, index) : part)),
  );
}

/** Builds a row with an icon. Each detail is one of pkb's messages, or an element. */
export function factRow(name, title, ...details) {
  const lines = details.map((detail) => (typeof detail === "string" ? messageText("p", detail) : detail));
  return h(`div.fact.${name}`, {}, icon(name), h("div", {}, h("b", {}, title), lines));
}

export function notice(text) {
  return text && messageText("p.notice", text);
}

/** Builds a button that is replaced by what `load` returns. If `load` fails, the button stays. */
export function moreButton(label, load) {
  const button = h("button.button.more", {}, label);
  button.onclick = toastOnError(async () => {
    button.disabled = true;
    const loaded = await load().finally(() => (button.disabled = false));
    button.replaceWith(setChildren(new DocumentFragment(), loaded));
  });
  return button;
}

const TOAST_MILLISECONDS = 2500;
const TOAST_MILLISECONDS_PER_CHAR = 50;
let toastTimer;

export function toast(content) {
  setChildren(byId("toast"), h("p", {}, content));
  clearTimeout(toastTimer);
  const duration = TOAST_MILLISECONDS + TOAST_MILLISECONDS_PER_CHAR * byId("toast").textContent.length;
  toastTimer = setTimeout(() => setChildren(byId("toast")), duration);
}

/** Wraps an async handler so that its error is shown in a toast. */
export function toastOnError(action) {
  return (...given) => action(...given).catch((error) => toast(messageText("span", error.message)));
}
