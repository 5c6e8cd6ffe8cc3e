"""Cuts a long text into parts, at the places where a reader would pause.

Sizes are in UTF-8 bytes, because those are roughly proportional to a model's tokens in every script.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeVar

T = TypeVar("T")

PART_BYTES = 10_000
"""With the answer, this fits the 4,096 tokens that local servers give a model by default."""

# The best kind of place first: headings, paragraphs, lines, sentences, words. Each matches up to the last such place.
_BREAKS = [
    re.compile(rf".*(?:{place})", re.DOTALL)
    for place in (r"\n(?=#{1,2} )", r"\n(?=#{3,6} )|\f", r"\n\n", r"[.!?]\n", r"\n", r"[.!?।؟] |[。！？]", r"[\s、，]")
]
_TABLE_HEAD = re.compile(r"\|.*\n\|[ :]*-[|: -]*\n")
_FENCE = re.compile(r"\n {0,3}(`{3,9}(?=[^`\n]*$)|~~~(?!~))", re.M)


def size_of(text: str) -> int:
    return len(text.encode(errors="replace"))


def cut(text: str, size: int) -> list[str]:
    """Parts of at most `size` bytes which, joined, are `text`."""
    parts, start = [], 0
    while start < len(text):
        end = _end_of_part(text, start, size)
        parts.append(text[start:end])
        start = end
    return parts


def _end_of_part(text: str, start: int, size: int) -> int:
    """The offset of the best break in the second half of what would fit."""
    fitting_bytes = text[start : start + size].encode(errors="replace")[:size]
    limit = start + len(fitting_bytes.decode(errors="ignore"))
    if limit == len(text):
        return limit
    middle = (start + limit) // 2
    for pattern in _BREAKS:
        if found := pattern.match(text, middle, limit):
            return found.end()
    return max(limit, start + 1)


def cut_markdown(text: str, size: int) -> list[str]:
    """Parts that can each be read alone: code that is cut is closed and opened again, and a table repeats its head."""
    parts = []
    open_fence = table_head = ""  # Of the code block or the table in which the previous part has ended.
    for piece in cut(text, size):
        if open_fence:
            part = f"{open_fence}\n{piece}"
        elif piece.startswith("|"):
            part = table_head + piece
        else:
            part = piece
        table_head = _head_of_last_table(part, size)
        open_fence = _fence_open_after(piece, open_fence)
        parts.append(f"{part}\n{open_fence}\n" if open_fence else part)
    return parts


def _head_of_last_table(part: str, size: int) -> str:
    """Empty unless the part ends in a table whose head is small enough to repeat in a part of `size` bytes."""
    last_block = part.rpartition("\n\n")[2]
    head = _TABLE_HEAD.match(last_block)
    return head[0] if head and size_of(head[0]) < size / 10 else ""


def _fence_open_after(piece: str, open_fence: str) -> str:
    for fence in _FENCE.findall("\n" + piece):
        if not open_fence:
            open_fence = fence
        elif fence.startswith(open_fence):
            open_fence = ""
    return open_fence


def split_evenly(parts: Sequence[T], most: int) -> list[Sequence[T]]:
    """Puts neighbours together, in at most `most` groups of about equal length."""
    count = min(len(parts), most)
    starts = [len(parts) * index // count for index in range(count)]
    return [parts[start:end] for start, end in pairwise([*starts, len(parts)])]


def sample(text: str, passages: int = 100, size: int = 3000) -> str:
    """Shortens a very long text to `passages` evenly spaced passages of `size` bytes, and its end."""
    if len(text) <= passages * size:
        return text
    groups = split_evenly(cut_markdown(text, size), passages)
    return "\n\n".join([*(group[0] for group in groups), groups[-1][-1]])
