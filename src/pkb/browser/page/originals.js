// Opening and saving the file that an item came in.

import { attempt, h, icon, sentence, toast, tool } from "./dom.js";
import { Unreachable, call, host, inChat } from "./host.js";
import { callForData } from "./pictures.js";

const SAVING_PATIENCE_SECONDS = 1800;
const SAVE = "Save the original";

export function originalActions(item) {
  const openOriginal = attempt(() => host.openLink(item.url));
  return [
    /^(https?|obsidian):/.test(item.url) && tool("external", "Open the original", openOriginal),
    item.format !== "markdown" && saveTool(item),
  ];
}

export const saveTool = (item, label = SAVE) => tool("download", label, saving(item));
export const saveButton = (item) => h("button.button", { onclick: saving(item) }, icon("download"), "Save a copy");

function saving(item) {
  let isBusy = false;
  return attempt(async ({ detail: clicks }) => {
    if (isBusy || clicks > 1) return;
    isBusy = true;
    toast("Saving…");
    await (inChat ? saveFromChat(item) : host.download(item.id)).finally(() => (isBusy = false));
  });
}

/** Through the chat, else into pkb's own download folder, else by saying where the file is. */
async function saveFromChat({ id, url }) {
  let obstacle = "This chat cannot save files.";
  if (host.can.downloadFile) {
    const file = await callForData("browser_original", { id }).catch((error) => void (obstacle = error.message));
    if (file) return toast((await host.saveFile(file)) ? "The chat has the file." : "The chat did not save the file.");
  }
  try {
    const { path } = await call("download_document", { document: id }, SAVING_PATIENCE_SECONDS);
    toast(`Saved as ${path}`);
  } catch (error) {
    if (error instanceof Unreachable) throw error;
    const place = url && !url.startsWith("mid:") ? `at ${url}` : "in your mail program";
    toast([sentence("span", `${obstacle} Nor could pkb: ${error.message}`), ` The original is ${place}.`]);
  }
}
