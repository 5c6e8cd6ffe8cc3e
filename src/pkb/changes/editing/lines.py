"""Inserts lines into a note, adding blank lines where Markdown would otherwise join them to their neighbours.

A heading also gets a blank line above it, if the note's other headings have one.
"""

import re

from pkb.changes.diffs import lacks_final_line_end
from pkb.formats.text import with_line_ends

_NEAR_CHARS = 10_000
_UNDERLINE = r" {0,3}(?:-+|=+)[ \t]*$"
_PARAGRAPH = r" {0,3}(?![#>|`~]|[-*+]\s|\d+[.)]\s)\S"
_DEFINITION = r" {0,3}\[[^\]^\n]+\]: *\S+(?: +[\"'(].*)? *$"
_TABLE_HEAD = r".*\|.*\n[ |:]*-[-| :]*$"
_TEXT = rf"(?!#{{1,6}} |```|~~~|{_UNDERLINE}|{_DEFINITION}).*\S"
"""Matches a line that the next line could continue."""

# Pairs of a last line and the lines that follow it, which need a blank line between them.
_PAIRS = [
    (rf"(?![ \t]*-(?:\s|$)){_TEXT}", rf"(?:{_PARAGRAPH}.*\n)*?{_UNDERLINE}"),  # It would become, or join, a heading.
    (r"[ \t]*-(?:\s|$)", rf"(?!-\s*$)(?:{_PARAGRAPH}.*\n)*?{_UNDERLINE}"),  # But a lone `-` is a list's next item.
    (rf"(?!.*\|){_TEXT}", _TABLE_HEAD),
    (_TEXT, _DEFINITION),
    (r" *\|", rf"(?!.*\|){_PARAGRAPH}"),  # It would become a row.
    (r" *>", rf"{_PARAGRAPH}| *> *\[!"),  # It would join the quote, even as a callout.
    (rf"{_PARAGRAPH}.* \^[\w-]+$", _PARAGRAPH),  # A block's id must stay at its end.
]
_NEED_A_BLANK_LINE = [(re.compile(last, re.M), re.compile(first, re.M)) for last, first in _PAIRS]
_HTML_BLOCK = re.compile(r"^ {0,3}</?[a-zA-Z][\w-]*(?:[\s/>]|$)", re.M)
_HEADING = re.compile(r"#{1,6} ")
_HEADING_BELOW_BLANK = re.compile(rf"\n\n{_HEADING.pattern}")
_HEADING_BELOW_TEXT = re.compile(rf"^(?!---)[ \t]*+\S.*\n{_HEADING.pattern}", re.M)
"""A heading directly below the frontmatter does not count."""


def splice_lines(text: str, start: int, end: int, lines: str, line_end: str) -> str:
    """Replaces `text[start:end]` with `lines`. A note that ends without a line end does not gain one."""
    before, after = text[:start], text[end:]
    if not lines:
        return before + after
    if lacks_final_line_end(before) and not lines.startswith(("\r", "\n")):
        before += line_end
    if lacks_final_line_end(lines) and (after or not lacks_final_line_end(text)):
        lines += line_end
    if _would_join(before, lines) or _would_crowd_heading(before, lines, text):
        before += line_end
    if _would_join(lines, after) or _would_crowd_heading(lines, after, text):
        lines += line_end
    return before + lines + after


def _would_crowd_heading(above: str, below: str, note: str) -> bool:
    """Whether `below` would put a heading directly under text, in a note that sets off all of its headings."""
    if not _HEADING.match(below):
        return False
    last_line = _last_line(with_line_ends(above[-_NEAR_CHARS:]))
    if last_line.strip() in ("", "---"):
        return False
    note = with_line_ends(note)
    return bool(_HEADING_BELOW_BLANK.search(note)) and not _HEADING_BELOW_TEXT.search(note)


def _last_line(text: str) -> str:
    return text.removesuffix("\n").rpartition("\n")[2]


def _would_join(above: str, below: str) -> bool:
    """Whether Markdown would read the start of `below` as part of the last block of `above`, which ends a line."""
    above, below = with_line_ends(above[-_NEAR_CHARS:]), with_line_ends(below[:_NEAR_CHARS])
    last_line = _last_line(above)
    if not (last_line.strip() and below.partition("\n")[0].strip()):
        return False
    # Only a blank line ends HTML, which would otherwise swallow even a heading.
    if _HTML_BLOCK.search(above.rpartition("\n\n")[2]) and not below.lstrip().startswith("<"):
        return True
    return any(last.match(last_line) and first.match(below) for last, first in _NEED_A_BLANK_LINE)
