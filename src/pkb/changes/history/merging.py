"""A three-way merge of lines, with which an undo keeps the edits that came after the change."""

from pkb.changes.diffs import Hunk, hunks_between, lacks_final_line_end, split_lines
from pkb.formats.text import decode_for_editing


def merge(base: bytes, current: bytes, wanted: bytes, encoding: str | None = None) -> bytes | None:
    """Makes the changes from `base` to `wanted` in `current`. Returns None if both sides changed the same lines.

    Unlike in git, changes to neighbouring lines do not conflict, so one append among several can be undone.
    """
    if current in (base, wanted):
        return wanted
    note = decode_for_editing(current, encoding)
    encoding = note.legacy_encoding or encoding  # Detected separately, the versions might get different encodings.
    base_text = decode_for_editing(base, encoding).text
    wanted_text = decode_for_editing(wanted, encoding).text
    base_lines = _ended_lines(base_text, note.line_end)
    current_lines = _ended_lines(note.text, note.line_end)
    wanted_lines = _ended_lines(wanted_text, note.line_end)

    hunks = {*hunks_between(base_lines, current_lines), *hunks_between(base_lines, wanted_lines)}
    lines = _apply(sorted(hunks), base_lines)
    if lines is None:
        return None

    # Whether the last line has a line end is merged too.
    is_ending_untouched = lacks_final_line_end(base_text) == lacks_final_line_end(note.text)
    ends_as_wanted = is_ending_untouched and lines[-1:] == wanted_lines[-1:]
    if lines and lacks_final_line_end(wanted_text if ends_as_wanted else note.text):
        lines[-1] = lines[-1].rstrip("\r\n")
    return note.encode("".join(lines))


def _ended_lines(text: str, line_end: str) -> list[str]:
    """Gives the last line a line end too, so that gaining one does not make it a different line."""
    return split_lines(text + line_end if lacks_final_line_end(text) else text)


def _apply(hunks: list[Hunk], base: list[str]) -> list[str] | None:
    """Applies sorted hunks. Returns None if two of them overlap, or insert at the same place."""
    lines: list[str] = []
    position = 0
    previous_span = None
    for hunk in hunks:
        span = hunk.start, hunk.end
        if hunk.start < position or span == previous_span:
            return None
        lines += base[position : hunk.start]
        lines += hunk.lines
        position, previous_span = hunk.end, span
    return lines + base[position:]
