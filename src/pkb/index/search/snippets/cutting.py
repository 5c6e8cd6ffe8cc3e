"""Cuts a snippet around one offset: whole sentences or table rows, and the section, line or page that they are from."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from operator import itemgetter
from typing import NamedTuple

from pkb.formats.note.markdown import Heading, Span
from pkb.formats.note.sections import section_name
from pkb.formats.text import line_number
from pkb.index.search.snippets.blocks import line_start
from pkb.index.search.snippets.matches import ItemMatches
from pkb.index.search.snippets.rendering import SnippetRenderer, join_pieces, render_span, struck_phrases

_SOURCE_CHARS_PER_SHOWN = 8
"""How many characters of the text are looked at for each one that is shown, since most may be markup."""
_SHORTEST_SNIPPET = 60
"""A snippet with fewer characters gets a part of the next sentence."""
_LOOKAHEAD_CHARS = 120
"""How far `_SENTENCE_END` must see beyond a match to judge the ends before it."""
_LONGEST_SKIP_CHARS, _LONGEST_DROP_CHARS = 20, 30
"""How much a cut at the start, and one at the end, may give up in order to fall between words."""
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

_Render = Callable[[int, int], str]
"""From the start and end of a span to its text as a snippet shows it."""


class SnippetLimit(NamedTuple):
    """The most characters and the most bytes that a snippet may have."""

    chars: int
    bytes: int


class Snippet(NamedTuple):
    text: str
    span: Span
    """The part of the item's text that it shows."""
    section: str | None = None
    line: int | None = None
    page: int | None = None
    struck: Sequence[str] = ()
    """The phrases of its text that are struck out, with their `~~`."""


class _Sentence(NamedTuple):
    start: int
    end: int
    text: str


def snippet_at(
    matches: ItemMatches, offset: int, limit: SnippetLimit, *, with_lead: bool, shown: Sequence[Span] = ()
) -> Snippet:
    """Cuts the snippet at `offset`, leaving out the spans that have been `shown`.

    With `with_lead`, it may begin some sentences before the one that holds `offset`.
    """
    text, content = matches.text, matches.content
    size = _chars_within(limit, text[offset : offset + limit.chars])
    start, end = _bounds(matches, offset, size, shown)
    if header := _header_above(matches, offset):
        words, span = _cut_table(matches, offset, header, end, size)
        has_no_row = span[1] <= header[1]
        if shown and has_no_row:  # Its first rows have been shown, and the header with them.
            return Snippet("", span)
    else:
        render = SnippetRenderer(matches, offset, (start, end)).render
        words, span = _cut_prose(text, offset, (start, end), size, render, with_lead)
    words = _limit_bytes(words, limit.bytes)
    if content.pages:
        return Snippet(words, span, page=content.text.count("\f", 0, offset) + 1)
    headings_above = _count_up_to(content.headings, offset)
    section = section_name(content.headings, headings_above - 1) if headings_above else None
    struck = struck_phrases(text, matches.markup, *span) if "~~" in words else ()
    return Snippet(words, span, section, line_number(content.text, offset), struck=struck)


def _chars_within(limit: SnippetLimit, sample: str) -> int:
    """Returns how many characters fit the limit, if they take as many bytes as those of `sample`."""
    if sample.isascii():
        return min(limit.chars, limit.bytes)
    return min(limit.chars, limit.bytes * len(sample) // len(sample.encode()))


def _count_up_to(spans: Sequence[Span | Heading], offset: int) -> int:
    """Returns how many of the sorted `spans` start at or before `offset`."""
    return bisect_right(spans, offset, key=itemgetter(0))


def _limit_bytes(text: str, most_bytes: int) -> str:
    kept = text.encode(errors="replace")[:most_bytes].decode(errors="ignore")
    return kept if len(kept) == len(text) else _with_ellipsis(kept)


def _bounds(matches: ItemMatches, offset: int, size: int, shown: Sequence[Span]) -> Span:
    """Returns the span that a snippet may use: from the start of its paragraph to the end of its section or page."""
    text, headings = matches.text, matches.content.headings
    reach = _SOURCE_CHARS_PER_SHOWN * size
    earliest = max(offset - reach // 2, 0)
    start = max(earliest, _paragraph_start(text, earliest, offset))
    end = min(offset + reach, len(text))
    page_end = text.find("\f", offset, end)
    if page_end >= 0:
        end = page_end
    following = _count_up_to(headings, offset)
    if following:
        heading = headings[following - 1]
        start = max(start, heading.end if heading.end <= offset else heading.start)
    # A heading with no text of its own goes on into the section below it.
    while 0 < following < len(headings) and not text[headings[following - 1].end : headings[following].start].strip():
        following += 1
    if following < len(headings):
        end = min(end, headings[following].start)
    for border in (matches.item.details.body_start, *chain.from_iterable(shown)):
        if border <= offset:
            start = max(start, border)
        else:
            end = min(end, border)
    return start, end


def _paragraph_start(text: str, earliest: int, offset: int) -> int:
    """Returns the offset at which the paragraph of `offset` starts, or 0 if that is before `earliest`."""
    return max(text.rfind(gap, earliest, offset) for gap in ("\n\n", "\n\r\n", "\f")) + 1


def _cut_prose(text: str, offset: int, bounds: Span, size: int, render: _Render, with_lead: bool) -> tuple[str, Span]:
    """Returns the sentence at `offset` and as many of its neighbours as fit in `size` characters, with their span."""
    start, end = bounds
    sentence_ends = _SENTENCE_END.finditer(text, start, offset + _LOOKAHEAD_CHARS)
    starts = [start, *(found.end() for found in sentence_ends if found.end() <= offset)]
    following = _sentences(text, starts[-1], end, _SENTENCE_END, render)
    earlier = (_Sentence(*span, render(*span)) for span in reversed(list(pairwise(starts))))
    middle = next(following, _Sentence(offset, offset, ""))
    if len(middle.text) > size:
        focus = len(render(middle.start, offset))
        return _clip(join_pieces([middle.text]), focus, size), (middle.start, offset + size)
    chosen = _grow(text, middle, earlier if with_lead else iter(()), following, size)
    return join_pieces(sentence.text for sentence in chosen), (chosen[0].start, chosen[-1].end)


def _grow(
    text: str, middle: _Sentence, earlier: Iterator[_Sentence], later: Iterator[_Sentence], size: int
) -> list[_Sentence]:
    """Adds sentences to `middle`: evenly on both sides within its paragraph, and then from the next paragraph."""
    chosen = [middle]
    room = size - len(middle.text)
    surplus_after = 0  # How many more characters have been added after `middle` than before it.
    before, after = next(earlier, None), next(later, None)
    while True:
        fits_before = before is not None and len(before.text) <= room
        fits_after = after is not None and len(after.text) <= room
        leaves_paragraph = after and _paragraph_start(text, chosen[-1].end - 1, after.start + 1) > 0
        if before and fits_before and (surplus_after > 0 or leaves_paragraph or not fits_after):
            chosen.insert(0, before)
            room -= len(before.text)
            surplus_after -= len(before.text)
            before = next(earlier, None)
        elif after and fits_after:
            chosen.append(after)
            room -= len(after.text)
            surplus_after += len(after.text)
            after = next(later, None)
        elif after and size - room < _SHORTEST_SNIPPET:
            beginning = _with_ellipsis(after.text[: room - len(" …")])
            return [*chosen, _Sentence(after.start, after.start + room, beginning)]
        else:
            return chosen


def _header_above(matches: ItemMatches, offset: int) -> Span | None:
    """Returns the header of the table that `offset` is in, or None outside a table."""
    headers_above = _count_up_to(matches.table_headers, offset)
    if not headers_above:
        return None
    start, end = matches.table_headers[headers_above - 1]
    table_end = _TABLE_END.search(matches.text, end - 1)
    is_below_table = table_end and table_end.start() < offset
    is_in_code = any(first <= offset < last for first, last in matches.code_blocks)
    return None if is_below_table or is_in_code else (start, end)


def _cut_table(matches: ItemMatches, offset: int, header: Span, end: int, size: int) -> tuple[str, Span]:
    """Returns the header, the row at `offset` and as many further rows as fit, with the span of the rows."""
    text = matches.text
    render = partial(render_span, text, matches.markup)
    column_names = _clip(render(*header), 0, size // 2)
    start = max(line_start(text, offset), header[1])
    table_end = _TABLE_END.search(text, start - 1, end)
    rows = _sentences(text, start, table_end.start() if table_end else end, _ROW_END, render)
    first = next(rows, _Sentence(start, start, ""))
    focus = len(render(start, offset))
    lines = [column_names, _clip(first.text, focus, size - len(column_names) - 1)]
    shown_end = first.end
    for row in rows:
        if len("\n".join([*lines, row.text])) > size:
            break
        lines.append(row.text)
        shown_end = row.end
    return "\n".join(filter(None, lines)), (min(start, offset), shown_end)


def _sentences(text: str, start: int, end: int, ends: re.Pattern[str], render: _Render) -> Iterator[_Sentence]:
    """Splits a span wherever `ends` matches, and yields the pieces that have something to show."""
    while start < end:
        cut = ends.search(text, start, end)
        stop = cut.end() if cut else end
        if words := render(start, stop):
            yield _Sentence(start, stop, words)
        start = stop


def _clip(text: str, focus: int, size: int) -> str:
    """Shortens `text` to `size` characters around the offset `focus`, and marks each cut with `…`."""
    if len(text) <= size:
        return text
    start = min(focus - size // 3, len(text) - size + len("> …"))
    if start > 0:
        space = text.find(" ", start, min(start + _LONGEST_SKIP_CHARS, focus))
        if space >= 0:
            start = space + 1
        text = ("> …" if text.startswith("> ") else "…") + text[start:]
    return text if len(text) <= size else _with_ellipsis(text[: size - 1])


def _with_ellipsis(text: str) -> str:
    if " " in text[-_LONGEST_DROP_CHARS:]:
        text = text.rpartition(" ")[0]
    return f"{text}…"
