// Opens and saves an item's original file.

import { h, icon, iconButton, messageText, toast, toastOnError } from "./dom.js";
import { Unreachable, call, host, inChat } from "./host.js";
import { callForData } from "./pictures.js";

const SAVE_TIMEOUT_SECONDS = 1800;
const SAVE = "Save the original";

export function originalActions(item) {
  const openOriginal = toastOnError(() => host.openLink(item.url));
  return [
    /^(https?|obsidian):/.test(item.url) && iconButton("external", "Open the original", openOriginal),
    item.format !== "markdown" && saveTool(item),
  ];
}

export const saveTool = (item, label = SAVE) => iconButton("download", label, saving(item));
export const saveButton = (item) => h("button.button", { onclick: saving(item) }, icon("download"), "Save a copy");

function saving(item) {
  let isBusy = false;
  return toastOnError(async ({ detail: clicks }) => {
    if (isBusy || clicks > 1) return;
    isBusy = true;
    toast("Saving…");
    await (inChat ? saveFromChat(item) : host.download(item.id)).finally(() => (isBusy = false));
  });
}

/** Saves through the chat if it can, or else into pkb's download folder. If both fail, says where the file is. */
async function saveFromChat({ id, url }) {
  let obstacle = "This chat cannot save files.";
  if (host.can.downloadFile) {
    const file = await callForData("browser_original", { id }).catch((error) => {
      obstacle = error.message;
    });
    if (file) return toast((await host.saveFile(file)) ? "The chat has the file." : "The chat did not save the file.");
  }
  try {
    const { path } = await call("download_document", { document: id }, SAVE_TIMEOUT_SECONDS);
    toast(`Saved as ${path}`);
  } catch (error) {
    if (error instanceof Unreachable) throw error;
    const place = url && !url.startsWith("mid:") ? `at ${url}` : "in your mail program";
    toast([messageText("span", `${obstacle} Nor could pkb: ${error.message}`), ` The original is ${place}.`]);
  }
}
