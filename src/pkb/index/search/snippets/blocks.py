"""Finds quotes, tables, code and pages in a text. Parsing it as Markdown would take longer than the whole search."""

import re
from collections.abc import Iterator
from itertools import chain

from pkb.formats.note.markdown import Span

# Each pattern begins with literal characters, which lets `re` skip ahead quickly.
_QUOTE = re.compile(r"\n>.*+(?:\n>.*+)*+")
_TABLE_RULE = re.compile(r"\n[ |:]*+-[-: ]*+\|[-|: ]*+\r?\n")
_FENCES = [re.compile(r"(?P<marks>````*)(?P<info>.*)"), re.compile(r"(?P<marks>~~~~*)(?P<info>.*)")]
_BEFORE_FENCE = re.compile(r"[ \t>]*+(?:[-*+] |\d+[.)] )?")


def quotes(text: str) -> list[Span]:
    return [(quote.start(), quote.end() - 1) for quote in _QUOTE.finditer(f"\n{text}")]


def table_headers(text: str) -> list[Span]:
    """Returns the span of each table's header row together with the rule below it."""
    return [(line_start(text, rule.start()), rule.end()) for rule in _TABLE_RULE.finditer(text)]


def code_blocks(text: str) -> Iterator[Span]:
    """Yields the spans between fences. A block that is never closed runs to the end."""
    opening = None
    for fence in sorted(chain(*(fences.finditer(text) for fences in _FENCES)), key=re.Match.start):
        start = line_start(text, fence.start())
        if "`" in fence["info"] or not _BEFORE_FENCE.fullmatch(text, start, fence.start()):
            continue
        if not opening:
            opening = fence
        elif fence["marks"].startswith(opening["marks"]) and not fence["info"].strip():
            yield opening.end(), start
            opening = None
    if opening:
        yield opening.end(), len(text)


def page_breaks(text: str) -> list[int]:
    return [mark.start() for mark in re.finditer("\f", text)]


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1
