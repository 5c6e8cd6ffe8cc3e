"""The sentences of a text in any script, each with what its place and form say about its worth."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from pkb.formats.note.note import texts_of
from pkb.formats.scripts import CJK_PUNCTUATION, UNSPACED
from pkb.summaries.blocks import Block, blocks_of
from pkb.summaries.parts import cut, size_of

_WORTH = {"prose": 1, "item": 0.9, "row": 0.3, "indented": 0.4, "quote": 0.3, "heading": 0.1, "code": 0.02}
_LEAD_BYTES = 600
_UNMARKED_APPARATUS = 5000  # In a PDF nothing shows where the references end and the next chapter begins.
_LONGEST = 450
_CLOSERS = "\"'”’»)）」』"
_STOPS = ".!?…。！？।॥؟۔։።။។"
_STOP = re.compile(rf"[.!?…][{_CLOSERS}]*+ |[{_STOPS[4:]}]++(?![{_CLOSERS}])|(?<=[ก-๙]) (?=[ก-๙])")
_ABBREVIATION = re.compile(
    r"(?:(?<![\w'’])[^\W\d]|^\d+|\b(?:Mrs?|Ms|Dr|Prof|St|Nr|No|Figs?|Eq|Abb|al|vs|cf|ca|pp|vol|bzw|vgl|Inc|approx))\. $"
)
_SHORTEST_THAI = 80  # Thai has no full stop, and its space also parts clauses.
_SPEAKER = re.compile(r"[^\W\d]{2,15}(?: [^\W\d]{1,15})?: ")
_BULLET = re.compile(rf"[•▪◦●■–]|{_SPEAKER.pattern}")
_WRAPPED_UNSPACED = re.compile(rf"(?<=[{UNSPACED}{CJK_PUNCTUATION}，])\n(?=[{UNSPACED}])")
_TABLE_RULE = re.compile(r"[|: -]*--[|: -]*")
_ABSTRACT = re.compile(r"[\d. ]*(abstract|summary|description|overview|tl;?dr|conclusions?|decisions?)\W*", re.I)
_APPARATUS = re.compile(
    r"[\d. ]*(references|bibliography|citations|sources|footnotes|see also|related \w+|external links|further reading|"
    r"acknowledge?ments?|literatur\w*|références|referencias|литература|参考文献)\W*",
    re.I,
)
_FOR_THE_APP = ("title", "tags", "aliases", "cssclasses", "publish", "permalink")
_LEANS_BACK = re.compile(
    r"(It|Its|They|Their|He|She|His|Her|These|Those|That|This (is|was|means)|But|And|Or|So|Also|However|Thus|Then|"
    r"Therefore|Otherwise|Instead|For (example|instance|more)|See|Thanks?|Second|"
    r"The following|Learn more|Fig(ure)?|Table \d+)\b|\^"
)
_NOT_WORDS = re.compile(r"[\d!-&(-+/:-@\[-`{-~\u2190-\u2bff]|[.,-](?! )")


@dataclass(slots=True)
class Sentence:
    text: str
    worth: float
    heading: str = ""
    leads: bool = False
    """Among the first statements, which say what the text is about."""


def sentences_of(text: str) -> Iterator[Sentence]:
    """Writers say first what matters most: in a text, in its abstract or conclusion, and in a section."""
    heading, opens_section = "", False
    apparatus_left = 0.0  # characters
    said = 0  # bytes of statements since the text, its abstract or its conclusion began
    for kind, paragraph in (paragraph for block in blocks_of(text) for paragraph in _paragraphs(block)):
        # A PDF marks no headings, but those that matter are known by their words.
        sums_up, apparatus = _ABSTRACT.fullmatch(paragraph), _APPARATUS.fullmatch(paragraph)
        if kind == "heading" or (kind == "prose" and (sums_up or apparatus)):
            is_label = kind == "heading" and len(paragraph) < 80 and _in_words(paragraph) > 0.7
            heading = paragraph if is_label and (said or opens_section) else ""  # The first one is the title.
            apparatus_left = 0 if not apparatus else math.inf if kind == "heading" else _UNMARKED_APPARATUS
            opens_section, said = True, 0 if sums_up else said
            yield Sentence(_shortened(paragraph), _WORTH["heading"] * _form(paragraph))
            continue
        worth = _WORTH[kind] * (0.1 if apparatus_left > 0 else 1)
        apparatus_left -= len(paragraph)
        speaker = _SPEAKER.match(paragraph)
        for index, sentence in enumerate([paragraph] if kind == "row" else _split(paragraph)):
            form = _form(sentence) ** (0.4 if kind == "row" else 1)  # Figures are at home in a table.
            place, leads = 0.9 if index else 1, False
            if kind == "prose" and form > 0.6 and size_of(sentence) > 30:
                leads = said < _LEAD_BYTES
                place *= max(2 - said / _LEAD_BYTES, 1.35 if opens_section else 1)
                said, opens_section = said + size_of(sentence), False
            spoken = speaker[0] + sentence if speaker and index else sentence
            yield Sentence(_shortened(spoken), worth * place * form, heading, leads)


def property_sentences(properties: dict[str, Any]) -> Iterator[Sentence]:
    """An author's own description counts much. The rest counts where a note has little else."""
    rest = []
    for key, value in properties.items():
        text = re.sub(r"\[\[(?:[^\[\]|]*\|)?|\]\]|\\(?=[_*])", "", " ".join(", ".join(texts_of(value)).split()))
        if text and _ABSTRACT.fullmatch(key):
            yield Sentence(_shortened(text), 2 * _form(text) ** 0.5, leads=True)
        elif text and key.lower() not in _FOR_THE_APP and "://" not in text and "{{" not in text:
            rest.append(f"{key}: {text}")
    if rest:
        yield Sentence(_shortened("; ".join(rest)), 0.1)


def _paragraphs(block: Block) -> Iterator[tuple[str, str]]:
    """Lines are joined where they were only wrapped: a PDF has no blank line after a title or a paragraph."""
    kind, lines = block
    if kind != "code" and lines and lines[0].startswith("|"):
        yield from (("row", row) for row in _rows(lines))
        return
    width = sorted(map(len, lines))[len(lines) * 3 // 4] if lines else 0
    wrapped = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        wrapped.append(line)
        full = len(line) > max(0.7 * width, 15 if _WRAPPED_UNSPACED.match(line + "\n" + following, len(line)) else 35)
        goes_on = following[:1].islower() or line.endswith(",") or (full and not _BULLET.match(following))
        if kind == "code" or not following or not goes_on:
            yield kind, _WRAPPED_UNSPACED.sub("", "\n".join(wrapped)).replace("\n", " ").lstrip("•▪◦●■ ") or line
            wrapped = []


def _rows(lines: list[str]) -> Iterator[str]:
    """Each cell after the name of its column."""
    rows = [[cell.strip() for cell in line[1:].split("|")] for line in lines if not _TABLE_RULE.fullmatch(line)]
    names = rows.pop(0) if len(rows) > 1 and _TABLE_RULE.fullmatch(lines[1]) else []
    for row in rows:
        if row == names:
            continue
        named = zip_longest(names, row, fillvalue="")
        if text := "; ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell):
            yield text


def _split(paragraph: str) -> Iterator[str]:
    start, cased = 0, not paragraph.islower()
    for stop in _STOP.finditer(paragraph):
        end = stop.end()
        if stop[0] == " ":
            goes_on = end - start < _SHORTEST_THAI
        else:
            lower = cased and paragraph[end : end + 1].islower()
            goes_on = stop[0][-1] == " " and bool(lower or _ABBREVIATION.search(paragraph[max(start, end - 9) : end]))
        if not goes_on or end - start > 2 * _LONGEST:
            yield paragraph[start:end].strip()
            start = end
    yield from filter(None, map(str.strip, cut(paragraph[start:], 6 * _LONGEST)))


def _form(sentence: str) -> float:
    """1 for a whole statement in words that can stand alone."""
    last = sentence.rstrip(_CLOSERS)[-1:] or " "
    ending = 0.7 if last in "?？؟!" else 1 if last in _STOPS else 0.4 if last in ":：," else 0.55
    if last not in _STOPS and size_of(sentence) < 40:
        ending *= 0.7  # a label, or an entry of a menu
    beginning = 0.5 if sentence[0].islower() else 0.7 if _LEANS_BACK.match(sentence) else 1
    return ending * beginning * min(1, _in_words(sentence) + 0.08) ** 4 * min(1, 300 / len(sentence))


def _in_words(text: str) -> float:
    """The share that is not figures, formulas or code."""
    return 1 - len(_NOT_WORDS.findall(text)) / len(text)


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST:
        return text
    return text[: max(text.rfind(" ", 0, _LONGEST), _LONGEST - 30)] + "…"
