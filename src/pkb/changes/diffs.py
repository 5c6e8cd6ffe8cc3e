"""Compares two versions of a note line by line, and shows the steps of a change as a unified diff."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pkb.changes.alignment import gaps
from pkb.formats.text import decode, decode_exactly
from pkb.formats.vault_files import is_vault_text
from pkb.state.history import Step

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_CONTEXT_LINES = 3


class _Hunk(NamedTuple):
    """A difference: the old lines `start:end` are replaced by `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]


def unified_diff(steps: Iterable[Step], encoding: str | None = None, id_of: Callable[[str], str] = str) -> str:
    """Shows the steps in git's format. `id_of` gives the name to show for a path."""
    steps = (step._replace(path=id_of(step.path), origin=step.origin and id_of(step.origin)) for step in steps)
    return "".join(f"{line}\n" for step in steps for line in _show_step(step, encoding))


def merge(base: bytes, current: bytes, wanted: bytes, encoding: str | None = None) -> bytes | None:
    """Applies the changes from `base` to `wanted` to `current`. Returns None if both sides changed the same lines.

    Unlike in git, changes to neighbouring lines do not conflict, so one append among several can be undone.
    """
    if current in (base, wanted):
        return wanted
    note = decode_exactly(current, encoding)
    encoding = note.legacy_encoding or encoding  # Each version by itself might be taken for another one.
    texts = [decode_exactly(base, encoding).text, note.text, decode_exactly(wanted, encoding).text]
    # A last line does not become another line by gaining a line end.
    old, ours, theirs = (_LINE.findall(text + note.line_end * _lacks_final_line_end(text)) for text in texts)
    lines: list[str] = []
    previous = _Hunk(-1, 0, ())
    for hunk in sorted({*_hunks(old, ours), *_hunks(old, theirs)}):
        if hunk.start < previous.end or hunk[:2] == previous[:2]:
            return None
        lines += [*old[previous.end : hunk.start], *hunk.lines]
        previous = hunk
    lines += old[previous.end :]
    ends_as_wanted = _lacks_final_line_end(texts[0]) == _lacks_final_line_end(note.text) and lines[-1:] == theirs[-1:]
    if lines and _lacks_final_line_end(texts[2] if ends_as_wanted else note.text):
        lines[-1] = lines[-1].rstrip("\r\n")
    return note.encode("".join(lines))


def _lacks_final_line_end(text: str) -> bool:
    return text[-1:] not in "\r\n"


def _hunks(old: list[str], new: list[str]) -> Iterator[_Hunk]:
    return (_Hunk(gap.start, gap.end, tuple(new[gap.new_start : gap.new_end])) for gap in gaps(old, new))


def _show_step(step: Step, encoding: str | None) -> Iterator[str]:
    if step.origin:
        yield from (f"rename from {step.origin}", f"rename to {step.path}")
        return
    yield "--- /dev/null" if step.before is None else f"--- a/{step.path}"
    yield "+++ /dev/null" if step.after is None else f"+++ b/{step.path}"
    if not is_vault_text(step.path):
        yield f"Not a note: {len(step.before or b''):,} bytes before, {len(step.after or b''):,} after"
        return
    old, new = (_LINE.findall(decode(data or b"", encoding).text) for data in (step.before, step.after))
    for line in _unified(old, new):
        yield line.rstrip("\r\n")
        if _lacks_final_line_end(line):
            yield r"\ No newline at end of file"


def _unified(old: list[str], new: list[str]) -> Iterator[str]:
    gained = 0
    for group in _group_nearby(_hunks(old, new)):
        first = max(0, group[0].start - _CONTEXT_LINES)
        last = min(len(old), group[-1].end + _CONTEXT_LINES)
        growth = sum(len(hunk.lines) - (hunk.end - hunk.start) for hunk in group)
        yield f"@@ -{_line_range(first, last)} +{_line_range(first + gained, last + gained + growth)} @@\n"
        gained += growth
        position = first
        for hunk in group:
            yield from (f" {line}" for line in old[position : hunk.start])
            yield from (f"-{line}" for line in old[hunk.start : hunk.end])
            yield from (f"+{line}" for line in hunk.lines)
            position = hunk.end
        yield from (f" {line}" for line in old[position:last])


def _group_nearby(hunks: Iterable[_Hunk]) -> list[list[_Hunk]]:
    """Groups the hunks whose lines of context would touch or overlap."""
    groups: list[list[_Hunk]] = []
    for hunk in hunks:
        if groups and hunk.start - groups[-1][-1].end <= 2 * _CONTEXT_LINES:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    return groups


def _line_range(start: int, end: int) -> str:
    """Formats a range for a hunk's header. An empty range names the line before it."""
    if end - start == 1:
        return str(end)
    return f"{start + 1 if end > start else start},{end - start}"
