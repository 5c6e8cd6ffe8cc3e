// Tells the chat which item is open, and sends it the user's question about that item.

import { byId, h, icon, setChildren, toast, toastOnError } from "./dom.js";
import { host } from "./host.js";
import { events } from "./router.js";

const DEFAULT_QUESTION = "What should I know from this?";
let toldId;

export function tellModel({ id }) {
  if (id === toldId || !host.can.updateModelContext) return;
  toldId = id;
  const content = [{ type: "text", text: `The user has the pkb item ${JSON.stringify(id)} open in the browser.` }];
  // The page works as well when a host refuses this.
  host.request("ui/update-model-context", { content }).catch(() => {});
}

export function askButton(item) {
  const attributes = { "aria-label": "Ask about this", onclick: () => askAbout(item) };
  return host.can.message && h("button.button.primary", attributes, icon("ask"), h("span", {}, "Ask about this"));
}

// The message is sent in the user's name, so it holds their words and an id, and none of the item's text.
function askAbout({ id, page }) {
  const send = toastOnError(async () => {
    const subject = `pkb item ${JSON.stringify(id)}${page ? `, page ${page}` : ""}`;
    await host.say(`${field.value.trim() || DEFAULT_QUESTION}\n\n(About ${subject}.)`);
    closeQuestion();
    toast("Sent to the chat.");
  });
  const onkeydown = ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing) send();
    if (key === "Escape" && !isComposing) closeQuestion();
  };
  const field = h("input", { "aria-label": "Your question", placeholder: DEFAULT_QUESTION, onkeydown });
  const sendButton = h("button.button.primary", { onclick: send }, "Send");
  setChildren(byId("question"), h("div.ask", { "data-id": id }, icon("ask"), field, sendButton));
  field.focus({ preventScroll: true });
}

const closeQuestion = () => setChildren(byId("question"));

events.addEventListener("route", ({ detail: { id } }) => {
  if (byId("question").firstChild?.dataset.id !== id) closeQuestion();
});
