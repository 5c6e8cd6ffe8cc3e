"""Which `>` at the start of a line of plain text marks a quote, and which may be the writer's own sign."""

import re

_AMOUNT = r"[ \t]*+(?:=|[-+−±]?[$€£¥]? ?[.,]?\d)"
_QUOTED_WORDS = re.compile(rf"^>(?!{_AMOUNT})[ \t]*+\S", re.MULTILINE)
_MARKS = re.compile(rf"\n>++(?:[ ]>++(?=\s|$)(?!{_AMOUNT}))*+(?=\s|$)")

MARKED_LINES = re.compile(r"^>++(?:[^\S\n].*+)?$(?:\n>++(?:[^\S\n].*+)?$)*+", re.MULTILINE)
"""A run of lines that each begin with a mark. A space follows one, so `>100` and `>=` have none."""


def is_marked(line: str) -> bool:
    return bool(MARKED_LINES.match(line))


def is_quote(marked_lines: str) -> bool:
    """Not if each has an amount after its mark, as in `> 100 kg`."""
    return bool(_QUOTED_WORDS.search(marked_lines))


def without_marks(text: str, start: int, end: int) -> str:
    """That span of a quote, which may begin in the middle of a line."""
    begins_line = not start or text[start - 1] == "\n"
    return _MARKS.sub("\n", f"\n{text[start:end]}" if begins_line else text[start:end])
