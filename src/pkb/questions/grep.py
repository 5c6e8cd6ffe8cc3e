"""Finds one page of the lines that match a pattern, ordered by id and then from the top."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pkb.errors import InvalidInput
from pkb.index.catalog import Catalog
from pkb.index.catalog.texts import ListedItem, StoredText
from pkb.questions.patterns import LinePattern
from pkb.questions.text_cache import text_cache_at

_LONGEST_LINE = 1000
_CHARS_BEFORE_MATCH = 300
_CHARS_OF_FIELDS = 30
"""About what the names of a line's fields take in a result."""
_ESCAPED_FORMATS = ("office", "csv", "html")
"""Their conversion to Markdown puts a backslash before some signs, which a caller's string does not have."""
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_LINES_AT_ONCE = 20


class GrepRequest(NamedTuple):
    pattern: str
    is_regex: bool
    ignore_case: bool
    within: Sequence[int] | None
    """The numbers of the only items to look at, or None for all."""


class PageStart(NamedTuple):
    """Where a page begins: in the item with that number, after so many of its matching lines."""

    number: int = 0
    matches: int = 0


class Line(NamedTuple):
    id: str
    text: str
    line: int | None = None
    page: int | None = None


class GrepPage(NamedTuple):
    lines: list[Line]
    next: PageStart | None = None
    is_out_of_time: bool = False


def grep_page(catalog: Catalog, request: GrepRequest, start: PageStart, most_chars: int, seconds: float) -> GrepPage:
    """Returns the lines from `start` on that fit in `most_chars`.

    A page also ends after `seconds`, so that a knowledge base of any size can be gone through.
    """
    deadline = time.monotonic() + seconds
    pattern = LinePattern(request.pattern, is_regex=request.is_regex, ignore_case=request.ignore_case)
    first = catalog.texts.id_of_number(start.number) if start.number else ""
    if first is None:
        raise InvalidInput("The index has been built again since the previous page. Start again without the cursor.")
    texts = text_cache_at(catalog.changes.position())
    contents = texts.contents_with(catalog, pattern.required) if pattern.required.rules_out_any else None
    lines: list[Line] = []
    room = most_chars
    for item in catalog.texts.by_id(first, request.within, contents):
        shown = start.matches if item.number == start.number else 0
        if item.number != start.number and time.monotonic() > deadline:
            return GrepPage(lines, PageStart(item.number), is_out_of_time=True)
        matching = _matching_lines(item, texts.text(catalog, item.content), pattern)
        for count, line in enumerate(islice(matching, shown, None), shown):
            room -= len(line.id) + len(line.text) + _CHARS_OF_FIELDS
            if lines and room < 0:
                return GrepPage(lines, PageStart(item.number, count))
            lines.append(line)
    return GrepPage(lines)


def _matching_lines(item: ListedItem, whole: StoredText, pattern: LinePattern) -> Iterator[Line]:
    if whole.has_pages:
        for number, page in enumerate(whole.text.split("\f"), 1):
            yield from (Line(item.id, text, page=number) for _, text in _matches_in(page, pattern))
        return
    matches: Iterable[tuple[int, str]] = _matches_in(whole.text, pattern)
    if item.format in _ESCAPED_FORMATS and not pattern.is_regex and "\\" in whole.text:
        as_shown = _matches_in(_ESCAPE.sub(r"\1", whole.text), pattern)
        matches = sorted((dict(matches) | dict(as_shown)).items())
    for number, text in matches:
        yield Line(item.id, text, line=number)


def _matches_in(text: str, pattern: LinePattern) -> Iterator[tuple[int, str]]:
    """Yields the number and the text of each line that matches. Lines are counted as `line_number` counts them."""
    if "\r" in text:
        line_break = "\r\n" if "\n" in text else "\r"
        text = text.replace(line_break, "\n")
    if not (text and pattern.may_match(text)):
        return
    lines = text.removesuffix("\n").split("\n")
    # The test is run on the whole text, then on groups of lines, and only then on single ones, which saves most calls.
    for start in range(0, len(lines), _LINES_AT_ONCE):
        some = lines[start : start + _LINES_AT_ONCE]
        if not pattern.may_match("\n".join(some)):
            continue
        for number, line in enumerate(some, start + 1):
            if pattern.may_match(line) and (match := pattern.search(line)):
                yield number, line if len(line) <= _LONGEST_LINE else _clip_around(match)


def _clip_around(match: re.Match[str]) -> str:
    line = match.string
    start = max(0, min(match.start() - _CHARS_BEFORE_MATCH, len(line) - _LONGEST_LINE))
    end = start + _LONGEST_LINE
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
