"""Long text in parts, cut where a reader would pause. Sizes are UTF-8 bytes, which follow tokens in every script."""

import re
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

PART_BYTES = 10_000
"""With the answer, this fits the 4,096 tokens that local servers give a model by default."""

# The best place first. A part ends after the last match in the second half of what would fit.
_PAUSES = [
    re.compile(rf".*(?:{pause})", re.DOTALL)
    for pause in (r"\n(?=#{1,2} )", r"\n(?=#{3,6} )|\f", r"\n\n", r"[.!?]\n", r"\n", r"[.!?।؟] |[。！？]", r"[\s、，]")
]
_TABLE_HEAD = re.compile(r"\|.*\n\|[ :]*-[|: -]*\n")
_FENCE = re.compile(r"\n {0,3}(`{3,9}(?=[^`\n]*$)|~~~(?!~))", re.M)


def size_of(text: str) -> int:
    return len(text.encode(errors="replace"))


def cut(text: str, size: int) -> list[str]:
    """Parts of at most `size` bytes which, joined, are `text`."""
    parts, start = [], 0
    while start < len(text):
        end = start + len(text[start : start + size].encode(errors="replace")[:size].decode(errors="ignore"))
        if end < len(text):
            pauses = (pause.match(text, (start + end) // 2, end) for pause in _PAUSES)
            end = next((pause.end() for pause in pauses if pause), max(end, start + 1))
        parts.append(text[start:end])
        start = end
    return parts


def cut_markdown(text: str, size: int) -> list[str]:
    """Each part can be read alone: code that is cut is closed and opened again, and a table repeats its head."""
    parts, opened, head = [], "", ""
    for piece in cut(text, size):
        goes_on = head if piece.startswith("|") else ""
        part = (f"{opened}\n" if opened else goes_on) + piece
        last_block = part.rpartition("\n\n")[2]
        found = _TABLE_HEAD.match(last_block)
        head = found[0] if found and size_of(found[0]) < size / 10 else ""
        for fence in _FENCE.findall("\n" + piece):
            if not opened:
                opened = fence
            elif fence.startswith(opened):
                opened = ""
        parts.append(f"{part}\n{opened}\n" if opened else part)
    return parts


def grouped(parts: Sequence[T], most: int) -> list[Sequence[T]]:
    """Neighbours together, in at most `most` groups of about equal length."""
    count = min(len(parts), most)
    return [parts[len(parts) * index // count : len(parts) * (index + 1) // count] for index in range(count)]


def sample(text: str, passages: int = 100, size: int = 3000) -> str:
    """Of a longer text than these make up, passages at even steps, and its end."""
    if len(text) <= passages * size:
        return text
    groups = grouped(cut_markdown(text, size), passages)
    return "\n\n".join([*(group[0] for group in groups), groups[-1][-1]])
