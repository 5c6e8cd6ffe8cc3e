// Pictures, which the server gives as data.

import { h } from "./dom.js";
import { call } from "./host.js";
import { isMail } from "./wording.js";

const PICTURE = /\.(png|jpe?g|gif|webp|avif|bmp|svg)$/i;

export const isPicture = (id) => PICTURE.test(id) && !isMail(id);

/** A label such as `200` or `200x100` is a size, as in Obsidian. */
export async function picture(id, label = id) {
  let part = await call("browser_picture", { id });
  let src = part.data_url;
  while (part.next_cursor) {
    part = await call("browser_picture", { id, cursor: part.next_cursor });
    src += part.data_url;
  }
  const width = label.match(/^(\d+)(?:x\d+)?$/)?.[1];
  return h("img", { src, alt: width ? id : label, width });
}
