// Text in a list: with the matches that the server has marked, or as the line around a link.

import { h } from "./dom.js";

const MOST_LEAD_CHARS = 44;

/** Every second piece is a match. */
export const marked = (pieces) => pieces.map((piece, index) => (index % 2 ? h("mark", {}, piece) : piece));

/** A line of Markdown as plain text, begun late enough for `name` to show in two short lines. */
export function excerpt(markdown, name) {
  const text = markdown
    .replace(/!?\[\[(?:[^\]|]*\|)?([^\]]*)\]\]|!?\[([^\]]*)\]\([^)]*\)?/g, "$1$2")
    .replace(/(\*\*|==|`)(\S(?:.*?\S)?)\1/g, "$2")
    .replace(/^(?:\s*(?:[-*+>]|#{1,6}|\[!\w+\][-+]?|\[.\])\s)+/, "")
    .replace(/^\s*\|(.*)\|\s*$/, (row, cells) => cells.replaceAll("|", "·"));
  const at = text.toLowerCase().indexOf(name.toLowerCase());
  const start = at > MOST_LEAD_CHARS ? text.indexOf(" ", at - MOST_LEAD_CHARS / 2) + 1 : 0;
  return start > 0 && start <= at ? `…${text.slice(start)}` : text;
}
