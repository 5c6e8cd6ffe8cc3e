// Shows where the words of a query are, in a result or in the reading pane.

import { h } from "./dom.js";

const FILTERS = /(?:^|\s)(?:-\S+|(?:tag|path|kind|source|from|to|task|after|before):(?:"[^"]*"?|\S*)|\[[^\]]*\]?)/g;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]/u;
// Plain ranges, since a pattern is compiled on each keystroke and every \p{L} in it costs milliseconds.
const LETTER = "[0-9a-z\\u00c0-\\u1fff]";
const ACCENTS = "[\\u0300-\\u036f]*";
const MOST_LEAD_CHARS = 44;
const COMMON = new Set(
  "a an and are at did do for how i in is it my of on or the to was what when where who".split(" "),
);

/** A pattern with one group, or null if the query has no words. */
export function patternOf(query = "") {
  const words = query.replace(FILTERS, " ").match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu) ?? [];
  const telling = words.filter((word) => !COMMON.has(word.toLowerCase()));
  const spellings = (telling.length ? telling : words).sort((a, b) => b.length - a.length).map(spellingsOf);
  return spellings.length ? new RegExp(`(${spellings.join("|")})`, "i") : null;
}

// Search ignores accents and word endings, so the marks must too.
function spellingsOf(word) {
  if (UNSPACED.test(word)) return word.length > 2 ? `${word}|${word.match(/.{2}/gu).join("|")}` : word;
  const stem = unaccented(word).replace(/(?<=.{4})(?:ing|ed|es|e|s)$/i, "");
  const letters = stem.split("").map((letter) => `[${letter}${ACCENTED[letter.toLowerCase()] ?? ""}]${ACCENTS}`);
  return `(?<!${LETTER})${letters.join("")}${LETTER}*`;
}

const unaccented = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "");
const ACCENTED = {};
for (const [from, to] of [
  [0xc0, 0x4ff],
  [0x1e00, 0x1eff],
]) {
  for (let code = from; code <= to; code++) {
    const letter = String.fromCharCode(code);
    const plain = unaccented(letter).toLowerCase();
    ACCENTED[plain] = (ACCENTED[plain] ?? "") + letter;
  }
}

export function marked(text, pattern) {
  return pattern ? text.split(pattern).map((part, index) => (index % 2 ? h("mark", {}, part) : part)) : [text];
}

/** A line of Markdown as plain text, begun late enough for its first match to show in two short lines. */
export function excerpt(markdown, pattern, title = "") {
  const text = markdown
    .replace(/!?\[\[(?:[^\]|]*\|)?([^\]]*)\]\]|!?\[([^\]]*)\]\([^)]*\)?/g, "$1$2")
    .replace(/\*\*|==|`|\[!\w+\]|\[[ x]\]|(?<=^|\s)(?:#{1,6}|>)(?=\s)/g, "")
    .replace(/(?:\s*\||(?:^|\s+)[-*](?=\s))+\s*/g, " · ")
    .replace(/^[\s·]+|[\s·]+$/g, "");
  const repeatsTitle = text.startsWith(title) && /^ \p{Lu}/u.test(text.slice(title.length));
  const body = repeatsTitle ? text.slice(title.length + 1) : text;
  const match = pattern ? body.search(pattern) : 0;
  const start = match > MOST_LEAD_CHARS ? body.indexOf(" ", match - MOST_LEAD_CHARS / 2) + 1 : 0;
  return start > 0 && start <= match ? `…${body.slice(start)}` : body;
}
