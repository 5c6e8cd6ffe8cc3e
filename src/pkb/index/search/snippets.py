"""What a hit shows of one place: whole sentences, and the section, line or page that they are from."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from pkb.formats.note.markdown import Span
from pkb.formats.note.sections import section_name
from pkb.formats.text import line_number
from pkb.index.search.blocks import line_start
from pkb.index.search.places import Places
from pkb.index.search.wording import Wording, joined, struck_phrases, words_between

_MOST_MARKUP = 8
"""How many characters of the text are looked at for each one that is shown."""
_LEAD_CHARS = 60
_SENTENCE_END = re.compile(
    r"""[.!?؟।。！？\n>](?:                # With this in front, the search skips all other characters quickly.
        (?<=[.!?؟।]) (?<!\b[A-Z].)(?<!\b[DM]r.)(?<!\bMrs.)(?<!\bSt.)(?<!\be\.g.)(?<!\bi\.e.)(?<!\n\d.)(?<!\n\d\d.)
        ["'”’)*_]*+[ ]++(?![a-z\d|])(?![^\[\n]{0,100}\]\()
      | (?<=[。！？]) [」』”]?
      | (?<=</tr>|</li>) | (?<=</p>)
      | (?<=\n) (?<![^\n]{40}[^\n\r.!?:|>]\n)(?<![^\n]{40}[^\n\r.!?:|>]\r\n)   # A long line with no end was wrapped,
      | (?<=\n) (?=[ \t>]*+(?:[-*+•|\#\r\n]|\d+[.)][ ]|\w+[ ]?\w*:[ ]))        # unless the next one begins something.
    )""",
    re.VERBOSE,
)
_ROW_END = re.compile(r"\n")
_TABLE_END = re.compile(r"\n(?!.*\|)")

_WordsOf = Callable[[int, int], str]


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
    struck: Sequence[str] = ()
    """The phrases of its text that are struck out, with their `~~`."""


class _Sentence(NamedTuple):
    start: int
    end: int
    text: str


def snippet_at(places: Places, offset: int, most: Size, *, with_lead: bool, shown: Sequence[Span] = ()) -> Snippet:
    """Nothing of it is `shown` already. `with_lead`, it may begin some sentences earlier."""
    text, content = places.text, places.content
    sample = text[offset : offset + most.chars]
    size = min(most.chars, most.bytes * len(sample) // len(sample.encode())) if not sample.isascii() else min(most)
    bounds = _bounds(places, offset, size, shown)
    if header := _header_above(places, offset):
        words, span = _rows(places, offset, header, bounds[1], size)
        if shown and span[1] <= header[1]:  # Its first rows have been shown, and the header with them.
            return Snippet("", span)
    else:
        words, span = _prose(text, offset, bounds, size, Wording(places, offset, bounds).of, with_lead)
    words = _shortened(words, most.bytes)
    if content.pages:
        return Snippet(words, span, page=content.text.count("\f", 0, offset) + 1)
    above = bisect_right(content.headings, (offset + 1,)) - 1
    section = section_name(content.headings, above) if above >= 0 else None
    struck = struck_phrases(text, places.markup, *span) if "~~" in words else ()
    return Snippet(words, span, section, line_number(content.text, offset), struck=struck)


def _shortened(text: str, most_bytes: int) -> str:
    kept = text.encode(errors="replace")[:most_bytes].decode(errors="ignore")
    return kept if len(kept) == len(text) else _cut_short(kept)


def _bounds(places: Places, offset: int, size: int, shown: Sequence[Span]) -> Span:
    """From the start of its paragraph to the end of its section or page. A heading goes on into what is below it."""
    text, headings, body_start = places.text, places.content.headings, places.item.details.body_start
    start, end = max(offset - _MOST_MARKUP // 2 * size, 0), min(offset + _MOST_MARKUP * size, len(text))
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


def _prose(text: str, offset: int, bounds: Span, size: int, words_of: _WordsOf, with_lead: bool) -> tuple[str, Span]:
    start, end = bounds
    starts = [start, *(cut.end() for cut in _SENTENCE_END.finditer(text, start, offset + 120) if cut.end() <= offset)]
    following = _sentences(text, starts[-1], end, _SENTENCE_END, words_of)
    earlier = (_Sentence(*span, words_of(*span)) for span in reversed(list(pairwise(starts))))
    middle = next(following, _Sentence(offset, offset, ""))
    if len(middle.text) > size:
        focus = len(words_of(middle.start, offset))
        return _clipped(joined([middle.text]), focus, size), (middle.start, offset + size)
    chosen = _grown(text, middle, earlier if with_lead else iter(()), following, size)
    return joined(sentence.text for sentence in chosen), (chosen[0].start, chosen[-1].end)


def _grown(
    text: str, middle: _Sentence, earlier: Iterator[_Sentence], later: Iterator[_Sentence], size: int
) -> list[_Sentence]:
    """Evenly to both sides within the paragraph, and then on into the next."""
    chosen, room, lead = [middle], size - len(middle.text), 0
    before, after = next(earlier, None), next(later, None)
    while True:
        fits_before = before is not None and len(before.text) <= room
        fits_after = after is not None and len(after.text) <= room
        leaves_paragraph = after and _paragraph_start(text, chosen[-1].end - 1, after.start + 1) > 0
        if before and fits_before and (lead > 0 or leaves_paragraph or not fits_after):
            chosen.insert(0, before)
            room, lead = room - len(before.text), lead - len(before.text)
            before = next(earlier, None)
        elif after and fits_after:
            chosen.append(after)
            room, lead = room - len(after.text), lead + len(after.text)
            after = next(later, None)
        elif after and size - room < _LEAD_CHARS:
            return [*chosen, after._replace(text=_cut_short(after.text[: room - 2]), end=after.start + room)]
        else:
            return chosen


def _header_above(places: Places, offset: int) -> Span | None:
    """If `offset` is in a table."""
    if not (above := bisect_right(places.table_headers, (offset + 1,))):
        return None
    header = places.table_headers[above - 1]
    table_end = _TABLE_END.search(places.text, header[1] - 1)
    is_in_code = any(start <= offset < end for start, end in places.code_blocks)
    return None if is_in_code or (table_end and table_end.start() < offset) else header


def _rows(places: Places, offset: int, header: Span, end: int, size: int) -> tuple[str, Span]:
    """The header, the row, and those that follow it."""
    text = places.text
    cells = partial(words_between, text, places.markup)
    names = _clipped(cells(*header), 0, size // 2)
    start = max(line_start(text, offset), header[1])
    table_end = _TABLE_END.search(text, start - 1, end)
    rows = _sentences(text, start, table_end.start() if table_end else end, _ROW_END, cells)
    first = next(rows, _Sentence(start, start, ""))
    lines = [names, _clipped(first.text, len(cells(start, offset)), size - len(names) - 1)]
    for row in rows:
        if sum(map(len, lines)) + len(lines) + len(row.text) > size:
            break
        lines.append(row.text)
        first = first._replace(end=row.end)
    return "\n".join(filter(None, lines)), (min(start, offset), first.end)


def _sentences(text: str, start: int, end: int, ends: re.Pattern[str], words_of: _WordsOf) -> Iterator[_Sentence]:
    """Those that have words."""
    while start < end:
        cut = ends.search(text, start, end)
        stop = cut.end() if cut else end
        if words := words_of(start, stop):
            yield _Sentence(start, stop, words)
        start = stop


def _clipped(text: str, focus: int, size: int) -> str:
    if len(text) <= size:
        return text
    start = min(focus - size // 3, len(text) - size + len("> …"))
    if start > 0:
        start = text.find(" ", start, min(start + 20, focus)) + 1 or start
        text = ("> …" if text.startswith("> ") else "…") + text[start:]
    return text if len(text) <= size else _cut_short(text[: size - 1])


def _cut_short(text: str) -> str:
    return (text.rpartition(" ")[0] if " " in text[-30:] else text) + "…"
