"""What a hit shows of one place: whole sentences, and the section, line or page that they are from."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from pkb.formats.note.markdown import Span
from pkb.formats.note.sections import section_name
from pkb.formats.text import line_number
from pkb.index.search.places import Places
from pkb.index.search.plain import plain

_NOT_MARKDOWN = ("text", "pdf", "image")
_MOST_MARKUP = 8
"""How many characters of the text are looked at for each one that is shown."""
_LEAD_CHARS = 60
_SENTENCE_END = re.compile(
    r"""[.!?؟।。！？\n](?:                 # With this in front, the search skips all other characters quickly.
        (?<=[.!?؟।]) (?<!\b[A-Z].)(?<!\b[DM]r.)(?<!\bMrs.)(?<!\bSt.)(?<!\be\.g.)(?<!\bi\.e.)(?<!\n\d.)(?<!\n\d\d.)
        ["'”’)*_]*+[ ]++(?![a-z\d|])(?![^\[\n]{0,100}\]\()
      | (?<=[。！？]) [」』”]?
      | (?<=\n) (?<![^\n]{40}[^\n\r.!?:|>]\n)(?<![^\n]{40}[^\n\r.!?:|>]\r\n)   # A long line with no end was wrapped,
      | (?<=\n) (?=[ \t>]*+(?:[-*+•|\#\r\n]|\d+[.)][ ]|\w+[ ]?\w*:[ ]))        # unless the next one begins something.
    )""",
    re.VERBOSE,
)
_TABLE_HEADER = re.compile(r"^(\|.*)\n\|[ :]*-[-|: ]*\r?\n", re.MULTILINE)
_ROW_END = re.compile(r"\n")
_TABLE_END = re.compile(r"\n(?!\|)")
_LONGEST_HEADER_CHARS = 5000


class Size(NamedTuple):
    """The most that a snippet may have of each."""

    chars: int
    bytes: int


class Snippet(NamedTuple):
    text: str
    span: Span
    """In the item's text."""
    section: str | None = None
    line: int | None = None
    page: int | None = None


class _Sentence(NamedTuple):
    start: int
    end: int
    text: str


def snippet_at(places: Places, offset: int, most: Size, *, with_lead: bool, shown: Sequence[Span] = ()) -> Snippet:
    """Nothing of it is `shown` already. `with_lead`, it may begin some sentences earlier."""
    text, content = places.text, places.content
    clean = _squeezed if places.item.format in _NOT_MARKDOWN else plain
    sample = text[offset : offset + most.chars]
    size = min(most.chars, most.bytes * len(sample) // len(sample.encode())) if not sample.isascii() else min(most)
    start, end = _bounds(places, offset, size, shown)
    if table := _table_around(text, offset):
        words, span = _rows(text, offset, table, end, size)
    else:
        words, span = _prose(text, offset, (start, end), size, clean, with_lead)
    words = _shortened(words, most.bytes)
    if content.pages:
        return Snippet(words, span, page=content.text.count("\f", 0, offset) + 1)
    above = bisect_right(content.headings, (offset + 1,)) - 1
    section = section_name(content.headings, above) if above >= 0 else None
    return Snippet(words, span, section, line_number(content.text, offset))


def _shortened(text: str, most_bytes: int) -> str:
    kept = text.encode(errors="replace")[:most_bytes].decode(errors="ignore")
    return kept if len(kept) == len(text) else _cut_short(kept)


def _bounds(places: Places, offset: int, size: int, shown: Sequence[Span]) -> Span:
    """From the start of its paragraph to the end of its section or page. A heading goes on into what is below it."""
    text, headings, body_start = places.text, places.content.headings, places.item.details.body_start
    start, end = max(offset - 2 * size, 0), min(offset + _MOST_MARKUP * size, len(text))
    starts = [start, _paragraph_start(text, start, offset)]
    ends = [end, text.find("\f", offset, end)]
    following = bisect_right(headings, (offset + 1,))
    if following:
        heading = headings[following - 1]
        starts.append(heading.end if heading.end <= offset else heading.start)
    while 0 < following < len(headings) and not text[headings[following - 1].end : headings[following].start].strip():
        following += 1
    ends += [heading.start for heading in headings[following : following + 1]]
    for border in (body_start, *(border for span in shown for border in span)):
        (starts if border <= offset else ends).append(border)
    return max(starts), min(end for end in ends if end >= offset)


def _paragraph_start(text: str, earliest: int, offset: int) -> int:
    return max(text.rfind(gap, earliest, offset) for gap in ("\n\n", "\n\r\n", "\f")) + 1


def _prose(
    text: str, offset: int, bounds: Span, size: int, clean: Callable[[str], str], with_lead: bool
) -> tuple[str, Span]:
    start, end = bounds
    starts = [start, *(cut.end() for cut in _SENTENCE_END.finditer(text, start, offset + 120) if cut.end() <= offset)]
    following = _sentences(text, starts[-1], end, _SENTENCE_END, clean)
    earlier = (_Sentence(*span, clean(text[slice(*span)])) for span in reversed(list(pairwise(starts))))
    middle = next(following, _Sentence(offset, offset, ""))
    if len(middle.text) > size:
        return _clipped(middle.text, len(clean(text[middle.start : offset])), size), (middle.start, offset + size)
    chosen = _grown(text, middle, earlier if with_lead else iter(()), following, size)
    return " ".join(filter(None, [sentence.text for sentence in chosen])), (chosen[0].start, chosen[-1].end)


def _grown(
    text: str, middle: _Sentence, earlier: Iterator[_Sentence], later: Iterator[_Sentence], size: int
) -> list[_Sentence]:
    """Evenly to both sides within the paragraph, and then on into the next."""
    chosen, room, lead = [middle], size - len(middle.text), 0
    before, after = next(earlier, None), next(later, None)
    while True:
        fits_before = before is not None and len(before.text) < room
        fits_after = after is not None and len(after.text) < room
        leaves_paragraph = after and _paragraph_start(text, chosen[-1].end - 1, after.start + 1)
        if before and fits_before and (lead > 0 or leaves_paragraph or not fits_after):
            chosen.insert(0, before)
            room, lead = room - len(before.text) - 1, lead - len(before.text)
            before = next(earlier, None)
        elif after and fits_after:
            chosen.append(after)
            room, lead = room - len(after.text) - 1, lead + len(after.text)
            after = next(later, None)
        elif after and size - room < _LEAD_CHARS:
            return [*chosen, after._replace(text=_cut_short(after.text[: room - 2]), end=after.start + room)]
        else:
            return chosen


def _table_around(text: str, offset: int) -> re.Match[str] | None:
    """Its header, if `offset` is in a table."""
    if not text.startswith("|", text.rfind("\n", 0, offset) + 1):
        return None
    block = _paragraph_start(text, 0, offset)
    headers = _TABLE_HEADER.finditer(text, block, block + _LONGEST_HEADER_CHARS)
    return next(reversed([header for header in headers if header.start() <= offset]), None)


def _rows(text: str, offset: int, header: re.Match[str], end: int, size: int) -> tuple[str, Span]:
    """The header, the row, and those that follow it."""
    names = _clipped(plain(header[1]), 0, size // 2)
    start = max(text.rfind("\n", 0, offset) + 1, header.end())
    table_end = _TABLE_END.search(text, start, end)
    rows = _sentences(text, start, table_end.start() if table_end else end, _ROW_END, plain)
    first = next(rows, _Sentence(start, start, ""))
    lines = [names, _clipped(first.text, len(plain(text[start:offset])), size - len(names) - 1)]
    for row in rows:
        if sum(map(len, lines)) + len(lines) + len(row.text) > size:
            break
        lines.append(row.text)
        first = first._replace(end=row.end)
    return "\n".join(filter(None, lines)), (min(start, offset), first.end)


def _sentences(
    text: str, start: int, end: int, ends: re.Pattern[str], clean: Callable[[str], str]
) -> Iterator[_Sentence]:
    """Those that have words."""
    while start < end:
        cut = ends.search(text, start, end)
        stop = cut.end() if cut else end
        if words := clean(text[start:stop]):
            yield _Sentence(start, stop, words)
        start = stop


def _clipped(text: str, focus: int, size: int) -> str:
    if len(text) <= size:
        return text
    start = min(focus - size // 3, len(text) - size + 1)
    if start > 0:
        start = text.find(" ", start, min(start + 20, focus)) + 1 or start
        text = f"…{text[start:]}"
    return text if len(text) <= size else _cut_short(text[: size - 1])


def _cut_short(text: str) -> str:
    return (text.rpartition(" ")[0] if " " in text[-30:] else text) + "…"


def _squeezed(text: str) -> str:
    return " ".join(text.split())
