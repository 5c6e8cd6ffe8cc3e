"""Compares two versions of a note line by line, and shows the steps of a change as a unified diff."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pkb.changes.alignment import gaps
from pkb.formats.text import decode
from pkb.formats.vault_files import is_vault_text
from pkb.state.change_log import Step

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_CONTEXT_LINES = 3


class Hunk(NamedTuple):
    """A difference: the old lines `start:end` are replaced by `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]


def unified_diff(steps: Iterable[Step], encoding: str | None = None, id_of: Callable[[str], str] | None = None) -> str:
    """Shows the steps in git's format. `id_of` gives the name to show for a path."""
    lines: list[str] = []
    for step in steps:
        if id_of:
            step = step._replace(path=id_of(step.path), origin=id_of(step.origin) if step.origin else None)
        lines += _show_step(step, encoding)
    return "".join(f"{line}\n" for line in lines)


def split_lines(text: str) -> list[str]:
    """Splits a text, keeping its line ends. Unlike `str.splitlines`, it knows only CR, LF and CRLF."""
    return _LINE.findall(text)


def lacks_final_line_end(text: str) -> bool:
    return bool(text) and not text.endswith(("\r", "\n"))


def hunks_between(old: list[str], new: list[str]) -> Iterator[Hunk]:
    return (Hunk(gap.start, gap.end, tuple(new[gap.new_start : gap.new_end])) for gap in gaps(old, new))


def _show_step(step: Step, encoding: str | None) -> Iterator[str]:
    if step.origin:
        yield from (f"rename from {step.origin}", f"rename to {step.path}")
        return
    yield "--- /dev/null" if step.before is None else f"--- a/{step.path}"
    yield "+++ /dev/null" if step.after is None else f"+++ b/{step.path}"
    if not is_vault_text(step.path):
        yield f"Not a note: {len(step.before or b''):,} bytes before, {len(step.after or b''):,} after"
        return
    old = split_lines(decode(step.before or b"", encoding).text)
    new = split_lines(decode(step.after or b"", encoding).text)
    for line in _unified(old, new):
        yield line.rstrip("\r\n")
        if lacks_final_line_end(line):
            yield r"\ No newline at end of file"


def _unified(old: list[str], new: list[str]) -> Iterator[str]:
    gained = 0
    for group in _group_nearby(hunks_between(old, new)):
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


def _group_nearby(hunks: Iterable[Hunk]) -> list[list[Hunk]]:
    """Groups the hunks whose lines of context would touch or overlap."""
    groups: list[list[Hunk]] = []
    for hunk in hunks:
        if groups and hunk.start - groups[-1][-1].end <= 2 * _CONTEXT_LINES:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    return groups


def _line_range(start: int, end: int) -> str:
    """Formats a range for a hunk's header. An empty range names the line before it."""
    if end == start:
        return f"{start},0"
    if end == start + 1:
        return str(end)
    return f"{start + 1},{end - start}"
