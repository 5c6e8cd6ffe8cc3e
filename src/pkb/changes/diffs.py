"""Comparing versions of a note line by line: to show a change, and to take one back among later ones."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher, unified_diff
from typing import NamedTuple

from pkb.formats.note import is_note
from pkb.formats.text import decode, decode_exactly
from pkb.state.history import Step

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_MOST_COMPARED_EXACTLY = 2_000


class _Hunk(NamedTuple):
    start: int
    end: int
    lines: tuple[str, ...]


def show_steps(steps: Iterable[Step]) -> str:
    """A unified diff."""
    return "".join(f"{line}\n" for step in steps for line in _show(step))


def merge(base: bytes, current: bytes, wanted: bytes) -> bytes | None:
    """`current` with what turns `base` into `wanted`, or None if both have changed the same lines.

    Unlike in git, changes to neighbouring lines do not conflict: one append among several can be taken back.
    """
    if current in (base, wanted):
        return wanted
    note = decode_exactly(current)
    texts = [decode_exactly(base).text, note.text, decode_exactly(wanted).text]
    # A last line does not become another line by gaining a line end.
    old, ours, theirs = (_LINE.findall(text + note.line_end * _is_open(text)) for text in texts)
    lines: list[str] = []
    previous = _Hunk(-1, 0, ())
    for hunk in sorted({*_hunks(old, ours), *_hunks(old, theirs)}):
        if hunk.start < previous.end or hunk[:2] == previous[:2]:
            return None
        lines += [*old[previous.end : hunk.start], *hunk.lines]
        previous = hunk
    lines += old[previous.end :]
    ends_as_wanted = _is_open(texts[0]) == _is_open(note.text) and lines[-1:] == theirs[-1:]
    if lines and _is_open(texts[2] if ends_as_wanted else note.text):
        lines[-1] = lines[-1].rstrip("\r\n")
    return note.encode("".join(lines))


def _is_open(text: str) -> bool:
    return text[-1:] not in "\r\n"


def _hunks(old: list[str], new: list[str]) -> Iterator[_Hunk]:
    head, old, new = _trimmed(old, new)
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > _MOST_COMPARED_EXACTLY)
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            yield _Hunk(head + start, head + end, tuple(new[new_start:new_end]))


def _trimmed(old: list[str], new: list[str], context: int = 0) -> tuple[int, list[str], list[str]]:
    """Without the lines that both begin and end with, on which difflib can take quadratic time."""
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    head, tail = max(0, head - context), max(0, tail - context)
    return head, old[head : len(old) - tail], new[head : len(new) - tail]


def _shared(old: list[str], new: list[str]) -> int:
    return next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _show(step: Step) -> Iterator[str]:
    if step.origin:
        yield from (f"rename from {step.origin}", f"rename to {step.path}")
        return
    yield "--- /dev/null" if step.before is None else f"--- a/{step.path}"
    yield "+++ /dev/null" if step.after is None else f"+++ b/{step.path}"
    if not is_note(step.path):
        yield f"Not a note: {len(step.before or b''):,} bytes before, {len(step.after or b''):,} after"
        return
    old, new = (_LINE.findall(decode(data or b"").text) for data in (step.before, step.after))
    head, old, new = _trimmed(old, new, context=3)
    for line in list(unified_diff(old, new))[2:]:
        if line.startswith("@@"):
            line = re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + head), line)
        yield line.rstrip("\r\n")
        if _is_open(line):
            yield r"\ No newline at end of file"
