"""Where a text has quotes, tables, code and pages. Parsing it as Markdown would take longer than the whole search."""

import re
from collections.abc import Iterator
from itertools import chain

from pkb.formats.note.markdown import Span

# Each begins with plain characters, which lets the search skip ahead.
_QUOTE = re.compile(r"\n>.*+(?:\n>.*+)*+")
_TABLE_RULE = re.compile(r"\n[ |:]*+-[-: ]*+\|[-|: ]*+\r?\n")
_FENCES = [re.compile(f"({mark * 4}*)(.*)") for mark in "`~"]
_BEFORE_FENCE = re.compile(r"[ \t>]*+(?:[-*+] |\d+[.)] )?")


def quotes(text: str) -> list[Span]:
    return [(quote.start(), quote.end() - 1) for quote in _QUOTE.finditer(f"\n{text}")]


def table_headers(text: str) -> list[Span]:
    """Each with the rule below it."""
    return [(line_start(text, rule.start()), rule.end()) for rule in _TABLE_RULE.finditer(text)]


def code_blocks(text: str) -> Iterator[Span]:
    """What is between their fences."""
    opening = None
    for fence in sorted(chain(*(fences.finditer(text) for fences in _FENCES)), key=re.Match.start):
        start = line_start(text, fence.start())
        if "`" in fence[2] or not _BEFORE_FENCE.fullmatch(text, start, fence.start()):
            continue
        if not opening:
            opening = fence
        elif fence[1].startswith(opening[1]) and not fence[2].strip():
            yield opening.end(), start
            opening = None
    if opening:
        yield opening.end(), len(text)


def page_breaks(text: str) -> list[int]:
    return [mark.start() for mark in re.finditer("\f", text)]


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1
