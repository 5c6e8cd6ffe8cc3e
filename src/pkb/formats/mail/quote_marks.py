"""Recognises the marks of quoted lines in plain text, and tells them from a `>` that means "greater than"."""

import re

_AMOUNT = r"[ \t]*+(?:=|[-+−±]?[$€£¥]? ?[.,]?\d)"
"""What follows a `>` that compares: `=`, or a number with any sign or currency."""
_QUOTED_WORDS = re.compile(rf"^>(?!{_AMOUNT})[ \t]*+\S", re.MULTILINE)
_MARKS = re.compile(rf"\n>++(?:[ ]>++(?=\s|$)(?!{_AMOUNT}))*+(?=\s|$)")
"""The quote marks at the start of a line, such as `>>` or `> >`."""
_LABEL = r"(?!SQL>)(?:(?<=[ \t])[A-ZÀ-Þ][\w-]{0,19}|(?!PS>)[A-Z]{2,4})"
"""Who is quoted: a name if it is indented, or else initials. `SQL>`, `PS>` and `mysql>` are the prompts of programs."""
_LABELLED_MARKS = re.compile(rf"^[> \t]*+(?:{_LABEL}>[> \t]*+)++", re.MULTILINE)

MARKED_LINES = re.compile(r"^>++(?:[^\S\n].*+)?$(?:\n>++(?:[^\S\n].*+)?$)*+", re.MULTILINE)
"""A run of lines that each begin with a quote mark. A space must follow it, so `>100` and `>=` are not marked."""


def is_marked(line: str) -> bool:
    return bool(MARKED_LINES.match(line))


def is_labelled(line: str) -> bool:
    """Whether the line's quote mark names who is quoted."""
    return bool(_LABELLED_MARKS.match(line))


def is_quote(marked_lines: str) -> bool:
    """Whether a match of `MARKED_LINES` is a quote. It is not if every line is an amount, as in `> 100 kg`."""
    return bool(_QUOTED_WORDS.search(marked_lines))


def with_plain_marks(text: str) -> str:
    """Replaces quote marks that name who is quoted, as Emacs writes them (` LK> `, `    Lars> `), by `> `."""
    return _LABELLED_MARKS.sub(lambda marks: "> " * marks[0].count(">"), text)


def without_marks(text: str, start: int, end: int) -> str:
    """Returns `text[start:end]` without its quote marks. The span may begin in the middle of a line."""
    begins_line = not start or text[start - 1] == "\n"
    return _MARKS.sub("\n", f"\n{text[start:end]}" if begins_line else text[start:end])
