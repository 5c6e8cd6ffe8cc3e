"""Finds a heading's title, which is its text without the anchors, ids and comments at its ends."""

import re
from collections.abc import Sequence

from pkb.formats.note.markdown import Heading, Span

_INVISIBLE = r"""
    <(?:a|span)\s[^<>]*+(?:(?<=/)>|>\s*+</(?:a|span)>)  # <a id="setup"/> or <span id="setup"></span>
    | <!--(?:(?!<!--|-->).)*+-->
    | %%(?:(?!%%).)*+%%
"""
_LEADING = re.compile(rf"(?:(?:{_INVISIBLE})\s*+)*+", re.IGNORECASE | re.VERBOSE)
_TRAILING = re.compile(
    rf"""
    (?: {_INVISIBLE}
      | \{{:?[ ]*\#[^{{}}]++\}}     # an id in braces
      | (?<=\s)\^[A-Za-z0-9-]++     # a block id
    )$""",
    re.IGNORECASE | re.VERBOSE,
)
_ATX_OPENER = re.compile(r"\s*+(?:#{1,6}[ \t]++)?")


def title_of(text: str) -> str:
    before = _LEADING.match(text)
    assert before
    title = text[before.end() :]
    while after := _TRAILING.search(title):
        title = title[: after.start()].rstrip()
    return title or text


def with_titles(headings: Sequence[Heading]) -> list[Heading]:
    return [heading._replace(text=title_of(heading.text)) for heading in headings]


def title_span(text: str, heading: Heading) -> Span:
    """Returns where a heading's title is in the note. That of a setext heading may run over several lines."""
    opener = _ATX_OPENER.match(text, heading.start)
    assert opener
    before = _LEADING.match(text, opener.end(), heading.end)
    title = title_of(heading.text)
    start = before.end() if before and title != heading.text else opener.end()
    spelled = re.compile(r"\s+".join(map(re.escape, title.split()))).search(text, start, heading.end)
    assert spelled
    return spelled.span()
