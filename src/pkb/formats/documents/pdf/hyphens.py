"""Joins the words that a hyphen breaks at the end of a line or a page."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

BREAK = "\ufffe"
"""What PDFium puts in place of a hyphen and the line end after it."""

_HYPHENS = "-\u2010\xad"
_UNMARKED_BREAK = re.compile(rf"[{_HYPHENS}](?<=[^\W\d_].) *\n(?=[^\W\d_])")
_BROKEN_LINE = re.compile(rf"[{_HYPHENS}{BREAK}](?<=[^\W\d_].) *\n?\Z")
_LINE = re.compile(f"[^\n{BREAK}]+[\n{BREAK}]?|[\n{BREAK}]")
_REST_OF_WORD = re.compile(r"(\S+)\s*")
_BROKEN_WORD = re.compile(rf"{BREAK}(\w*)(?=(-\w)?)")
_LAST_WORD = re.compile(r"(\w-)?(\w*)$")
# So many lines at each end of a page may be its header or its footer.
_MARGIN_LINES = 3
# For speed, only so many characters of a word, of a line's end and of a line's start are looked at.
_WORD_WINDOW = 30
_LINE_END_WINDOW = 20
_LINE_START_WINDOW = 60
_SHORTEST_COMPOUND_PART = 4
# English keeps the hyphen after these, unless a mere ending follows.
_COMPOUNDING = ("well", "self", "half", "cross", "quasi")
_ENDINGS = ("ness", "ish", "ishly", "less", "ing", "ings", "ed", "es", "way", "word", "roads")
# As in "pre- and post-war".
_CONJUNCTIONS = ("and", "und", "oder", "bzw", "sowie")


def join_broken_words(pages: Sequence[str]) -> list[str]:
    """The pages with their broken words joined. A word that two pages share goes to the first."""
    marked = _join_across_pages([_UNMARKED_BREAK.sub(BREAK, page) for page in pages])
    texts = [text.replace("\xad\n", "").replace("\xad", "") for text in marked]
    if not any(BREAK in text for text in texts):
        return texts
    words = {word.strip(".,;:!?()“”\"'").replace("\u2010", "-") for word in set(" ".join(texts).lower().split())}
    return [_BROKEN_WORD.sub(lambda found: _separator(found, words) + found[1], text) for text in texts]


def _separator(found: re.Match[str], words: set[str]) -> str:
    """What replaces a break: nothing, or a hyphen if it belongs to the word.

    `words` are those of the whole document, which show how the word is written elsewhere.
    """
    # `earlier_part` and `later_part` are set if the word has further hyphens, as in "state-of-the-art".
    earlier_part, before = _LAST_WORD.findall(found.string[max(found.start() - _WORD_WINDOW, 0) : found.start()])[0]
    after, later_part = found.groups()
    left, right = before.lower(), after.lower()
    if left + right in words:
        return ""
    if after in _CONJUNCTIONS and not later_part:
        return "- "
    are_both_words = left in words and right in words
    is_compound = (
        f"{left}-{right}" in words
        or (are_both_words and min(len(left), len(right)) >= _SHORTEST_COMPOUND_PART)
        or (are_both_words and (earlier_part or later_part))
        or (left in _COMPOUNDING and right not in _ENDINGS)
        or after[:1].isdecimal()
        or not (after[:1].islower() or (before + after).isupper())
    )
    return "-" if is_compound else ""


def _join_across_pages(pages: Sequence[str]) -> list[str]:
    """Moves the rest of a word that is broken at the end of a page to that page, after a `BREAK`.

    Page numbers, and the headers and footers that several pages share, may stand between the two parts.
    """
    parts = [_split_margins(page) for page in pages]
    if not any(map(_has_broken_line, parts[:-1])):
        return list(pages)
    counts = Counter(key for lines in parts for key in set(map(_letters, lines)))

    def is_header_or_footer(line: str) -> bool:
        return not _letters(line) or counts[_letters(line)] > 1

    for lines, following in pairwise(parts):
        end = next((index for index in reversed(range(len(lines))) if not is_header_or_footer(lines[index])), None)
        start = next((index for index in range(len(following)) if not is_header_or_footer(following[index])), None)
        if end is None or start is None or not following[start][0].islower():
            continue
        hyphen, rest = _BROKEN_LINE.search(lines[end]), _REST_OF_WORD.match(following[start])
        if hyphen and rest:
            lines[end] = f"{lines[end][: hyphen.start()]}{BREAK}{rest[1]}\n"
            following[start] = following[start][rest.end() :]
    return ["".join(lines) for lines in parts]


def _split_margins(page: str) -> list[str]:
    """The first and last lines of a page, with everything between them as a single item."""
    lines = _LINE.findall(page) if BREAK in page else page.splitlines(keepends=True)
    if len(lines) <= 2 * _MARGIN_LINES:
        return lines
    return [*lines[:_MARGIN_LINES], "".join(lines[_MARGIN_LINES:-_MARGIN_LINES]), *lines[-_MARGIN_LINES:]]


def _has_broken_line(lines: Sequence[str]) -> bool:
    return any(_BROKEN_LINE.search(line[-_LINE_END_WINDOW:]) for line in lines)


def _letters(line: str) -> str:
    """The letters at the start of a line, by which a header is recognised whatever its page number."""
    return "".join(filter(str.isalpha, line[:_LINE_START_WINDOW]))
