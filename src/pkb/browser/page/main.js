// Starts the page, and connects its parts to each other and to the host. Read router.js next. An `import {}` loads a
// module that registers its own views or listeners.

import { byId, icon, toastOnError } from "./dom.js";
import { pollForChanges } from "./polling.js";
import { host, inChat } from "./host.js";
import {} from "./overview.js";
import {} from "./reader.js";
import { openSelected } from "./results.js";
import { events, go, route, showPane, startRouter } from "./router.js";
import { focusSearch, setSearch } from "./search.js";
import {} from "./tasks.js";
import { stepHistory } from "./steps.js";
import {} from "./tree.js";

const INLINE_HEIGHT = 600;
const KIND_OF_VIEW = { notes: "note", documents: "document", messages: "message" };
const style = document.documentElement.style;

function applyHostContext({ theme, styles, displayMode, availableDisplayModes, containerDimensions, safeAreaInsets }) {
  style.colorScheme = theme ?? "";
  for (const [name, value] of Object.entries(styles?.variables ?? {})) style.setProperty(name, value ?? "");
  const { top = 0, right = 0, bottom = 0, left = 0 } = safeAreaInsets ?? {};
  document.body.style.padding = `${top}px ${right}px ${bottom}px ${left}px`;
  byId("expand").hidden = !availableDisplayModes?.includes("fullscreen");
  if (displayMode !== "fullscreen" && !containerDimensions?.height) {
    const height = Math.min(INLINE_HEIGHT, containerDimensions?.maxHeight ?? Infinity);
    host.notify("ui/notifications/size-changed", { height });
  }
}

async function openAsAsked({ view, query }) {
  if (view === "history") await go({ view }, { focus: false });
  if (!query && !KIND_OF_VIEW[view]) return;
  setSearch({ query: query ?? "", kind: KIND_OF_VIEW[view] });
  if (view !== "history") await openSelected({ reveal: false });
}

for (const element of document.querySelectorAll("[data-icon]")) element.prepend(icon(element.dataset.icon));
const viewButtons = document.querySelectorAll("[data-view]");
for (const button of viewButtons) button.onclick = () => go({ view: button.dataset.view });
byId("to-sidebar").onclick = () => showPane("sidebar");
byId("to-main").onclick = () => showPane("main");
byId("back").onclick = () => stepHistory.move(-1);
byId("forward").onclick = () => stepHistory.move(1);
byId("back").hidden = byId("forward").hidden = !inChat;
byId("expand").onclick = toastOnError(async () => {
  const wanted = host.context.displayMode === "fullscreen" ? "inline" : "fullscreen";
  const { mode } = await host.request("ui/request-display-mode", { mode: wanted });
  applyHostContext(Object.assign(host.context, { displayMode: mode }));
});

events.addEventListener("route", ({ detail }) => {
  for (const button of viewButtons) button.setAttribute("aria-current", button.dataset.view === detail.view);
  if (!inChat) return;
  byId("back").disabled = !stepHistory.canMove(-1);
  byId("forward").disabled = !stepHistory.canMove(1);
});

addEventListener("keydown", (event) => {
  const typing = event.target.matches?.("input, select");
  if ((event.key === "/" && !typing) || (event.key === "k" && (event.ctrlKey || event.metaKey))) focusSearch();
  else if (event.key === "Escape" && !typing) focusSearch();
  else if (inChat && event.altKey && !typing && /^Arrow(Left|Right)$/.test(event.key))
    stepHistory.move(event.key === "ArrowLeft" ? -1 : 1);
  else return;
  event.preventDefault();
});

const { promise: asked, resolve: onOpen } = Promise.withResolvers();
host.start({ onOpen, onContext: applyHostContext });
startRouter();
asked.then(openAsAsked);
pollForChanges();
if (!inChat) byId(route.id ? "view" : "query").focus({ preventScroll: true });
