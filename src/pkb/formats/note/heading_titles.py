"""A heading's title: its text without the anchors, ids and comments at its ends."""

import re
from collections.abc import Sequence

from pkb.formats.note.markdown import Heading, Span

_UNSEEN = r"<(?:a|span)\s[^<>]*+(?:(?<=/)>|>\s*+</(?:a|span)>)|<!--(?:(?!<!--|-->).)*+-->|%%(?:(?!%%).)*+%%"
_BEFORE = re.compile(rf"(?:(?:{_UNSEEN})\s*+)*+", re.IGNORECASE)
_LAST_AFTER = re.compile(rf"(?:{_UNSEEN}|\{{:? *#[^{{}}]++\}}|(?<=\s)\^[A-Za-z0-9-]++)$", re.IGNORECASE)
_MARKS = re.compile(r"\s*+(?:#{1,6}[ \t]++)?")


def title_of(text: str) -> str:
    before = _BEFORE.match(text)
    assert before
    title = text[before.end() :]
    while after := _LAST_AFTER.search(title):
        title = title[: after.start()].rstrip()
    return title or text


def with_titles(headings: Sequence[Heading]) -> list[Heading]:
    return [heading._replace(text=title_of(heading.text)) for heading in headings]


def title_span(text: str, heading: Heading) -> Span:
    """Where it is in the note. An underlined one may run over several lines."""
    marks = _MARKS.match(text, heading.start)
    assert marks
    before = _BEFORE.match(text, marks.end(), heading.end)
    title = title_of(heading.text)
    start = before.end() if before and title != heading.text else marks.end()
    spelled = re.compile(r"\s+".join(map(re.escape, title.split()))).search(text, start, heading.end)
    assert spelled
    return spelled.span()
