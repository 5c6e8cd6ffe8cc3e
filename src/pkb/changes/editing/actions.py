"""The actions of `edit`, as functions from bytes to bytes. Every byte outside the edited span stays as it is.

A *trailer* is what closes a section without being its content: link definitions, footnotes, Kanban settings.
"""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from pkb.changes.editing.lines import splice_lines
from pkb.changes.editing.properties import delete_property, set_property
from pkb.changes.notices import listed
from pkb.errors import InvalidInput, NotFound
from pkb.formats.note.frontmatter import read_frontmatter
from pkb.formats.note.note import Note
from pkb.formats.note.sections import find_section
from pkb.formats.note.trailers import KANBAN_SETTINGS, TrailerPiece, definitions, trailer, used_labels
from pkb.formats.text import LINE_END, decode, decode_for_editing, line_number, with_line_ends

# For each action, its required arguments and its optional ones.
_ARGUMENTS = {
    "replace": ({"find", "text"}, {"section"}),
    "append": ({"text"}, {"section"}),
    "prepend": ({"text"}, {"section"}),
    "replace_section": ({"section", "text"}, set()),
    "set_property": ({"key", "text"}, set()),
    "delete_property": ({"key"}, set()),
    "complete_task": ({"find"}, {"section"}),
}
_ANY_LINE_END = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"
_BLANK_LINES = re.compile(r"(?:[ \t]*+(?:\r\n|\r|\n))*+")
_REST_OF_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)?")
_FINISHED_LANE = re.compile(r"\*\*[^*\r\n]+\*\*[ \t]*(?:\r\n|\r|\n)")
"""Kanban marks a lane whose cards count as done with `**Complete**`, in the user's language."""
_MOST_LINES_NAMED = 10


class _Extent(NamedTuple):
    heading_start: int
    content_start: int
    end: int


def apply_edit(
    data: bytes,
    action: str,
    text: str | None = None,
    find: str | None = None,
    section: str | None = None,
    key: str | None = None,
    encoding: str | None = None,
) -> bytes:
    """Returns the edited note. It does every action except `complete_task`, which also needs the vault's settings."""
    check_arguments(action, text, find, section, key)
    decoded = decode_for_editing(data, encoding)
    note, line_end = Note("note.md", decoded.text), decoded.line_end
    if action == "set_property":
        return decoded.encode(set_property(note.text, key or "", text or "", line_end))
    if action == "delete_property":
        return decoded.encode(delete_property(note.text, key or ""))

    text = with_line_ends(text or "", line_end)
    if action == "replace":
        extent = _extent(note, section)
        start, end = _find_once(note, find or "", extent.heading_start, extent.end)
        return decoded.encode(note.text[:start] + text + note.text[end:])
    if action == "replace_section":
        return decoded.encode(_replace_section(note, section or "", text, line_end))
    place = _end_of_content(note, section, text) if action == "append" else _start_of_content(note, section)
    result = splice_lines(note.text, place, place, text, line_end)
    if not place and read_frontmatter(result).body_start > len(text) + len(line_end):
        result = line_end + result  # A `---` on the first line would turn the text below it into frontmatter.
    return decoded.encode(result)


def removed_subsections_notice(before: bytes, after: bytes, encoding: str | None) -> str | None:
    """Names the subheadings that a `replace_section` has removed, since its caller may not have known of them."""

    def headings(data: bytes) -> Counter[str]:
        return Counter(heading.text for heading in Note("note.md", decode(data, encoding).text).structure.headings)

    removed = list(headings(before) - headings(after))
    if not removed:
        return None
    return f"The section's subsections were replaced too, so these are gone: {listed(removed)}. `undo` restores them."


def check_arguments(action: str, text: str | None, find: str | None, section: str | None, key: str | None) -> None:
    if action not in _ARGUMENTS:
        raise InvalidInput(f"There is no action {action!r}. Use one of: {', '.join(_ARGUMENTS)}.")
    # Some clients send "" for every argument that they do not use.
    given = {name for name, value in {"find": find, "section": section, "key": key, "text": text}.items() if value}
    needed, optional = _ARGUMENTS[action]
    missing = needed - given
    if text is not None:  # An empty `text` is a value too: it deletes what is replaced.
        missing.discard("text")
    if missing:
        raise InvalidInput(f"`{action}` needs {' and '.join(f'`{name}`' for name in sorted(missing))}.")
    if extra := given - needed - optional:
        raise InvalidInput(f"`{action}` does not take `{min(extra)}`. Leave it out, or choose another action.")


def _extent(note: Note, section: str | None) -> _Extent:
    """Returns the offsets of a section. Without a section, they are those of the whole body."""
    if not section:
        return _Extent(note.frontmatter.body_start, note.frontmatter.body_start, len(note.text))
    heading, end = find_section(note.structure.headings, section, len(note.text))
    if end < len(note.text):
        end = len(note.text[:end].rstrip(" "))  # The next heading may be indented.
    return _Extent(heading.start, _end_of_line(note.text, heading.end - 1), end)


def _start_of_content(note: Note, section: str | None) -> int:
    """Returns the offset at which `prepend` inserts."""
    _, start, limit = _extent(note, section)
    if not section:
        return start
    start, _ = _without_padding(note.text, start, limit)
    mark = KANBAN_SETTINGS in note.text and _FINISHED_LANE.match(note.text, start)
    return mark.end() if mark else start


def _end_of_content(note: Note, section: str | None, added: str) -> int:
    """Returns the offset at which `append` inserts: above the trailer, or below its definitions if adding more."""
    _, start, limit = _extent(note, section)
    pieces = _trailer(note, start, limit)
    if _is_definitions(added, note):
        pieces = [piece for piece in pieces if piece.kind == "block"]
    if not (section or pieces):
        return limit
    _, end = _without_padding(note.text, start, pieces[0].start if pieces else limit)
    return end


def _replace_section(note: Note, section: str, text: str, line_end: str) -> str:
    """Replaces what is under a heading with `text`.

    The section's trailer is kept, and so is any other definition that is still used, unless `text` has its own.
    """
    top, start, limit = _extent(note, section)
    text = _without_heading(text, note.text[top:start])
    brought = {(piece.kind, piece.name) for piece in [*definitions(text), *trailer(text)]}
    pieces = _trailer(note, start, limit)
    kept = [piece for piece in pieces if (piece.kind, piece.name) not in brought]
    end = pieces[0].start if kept else limit

    content = note.text[start:end]
    used = used_labels(note.text[:start] + text + note.text[end:])
    for piece in definitions(content):
        if piece.name in used and (piece.kind, piece.name) not in brought:
            definition = content[piece.start : piece.end].rstrip()
            text = text.rstrip("\r\n") + 2 * line_end + definition
            text = text.lstrip("\r\n")

    kept_trailer = "".join(note.text[piece.start : piece.end] for piece in kept)
    with_kept_trailer = note.text[:end] + kept_trailer + note.text[limit:]
    start, end = _without_padding(with_kept_trailer, start, end)
    return splice_lines(with_kept_trailer, start, end, text, line_end)


def _trailer(note: Note, start: int, end: int) -> list[TrailerPiece]:
    """Returns the pieces of a section's trailer.

    A horizontal rule by itself counts as content, except on a Kanban board, where it sets the archive apart.
    """
    pieces = trailer(note.text, start, end)
    is_only_rules = all(piece.kind == "rule" for piece in pieces)
    return [] if is_only_rules and KANBAN_SETTINGS not in note.text[end:] else pieces


def _is_definitions(added: str, note: Note) -> bool:
    """Whether `added` consists only of a trailer that starts with a link definition or a footnote."""
    together = f"{added}\n\n{note.text}"  # The note tells which labels are used.
    pieces = trailer(together, 0, len(added))
    return bool(pieces) and pieces[0].kind == "definition" and not added[: pieces[0].start].strip()


def _without_padding(text: str, start: int, end: int) -> tuple[int, int]:
    """Narrows a span to leave out the blank lines at both ends, which belong to the note's layout."""
    if not (content := text[start:end].rstrip(" \t\r\n")):
        return start, start
    padding = _BLANK_LINES.match(content)
    assert padding
    return start + padding.end(), _end_of_line(text, start + len(content))


def _without_heading(text: str, heading: str) -> str:
    """Removes the first line if it is `heading`. Models often repeat the heading of a section that they replace."""
    first = _end_of_line(text, 0)
    return text[first:].lstrip("\r\n") if text[:first].strip() == heading.strip() else text


def _find_once(note: Note, find: str, start: int, end: int) -> tuple[int, int]:
    """Returns the span of the only match of `find`, whatever its line ends and Unicode form, or raises."""
    for form in dict.fromkeys([find, unicodedata.normalize("NFC", find), unicodedata.normalize("NFD", find)]):
        pattern = re.compile(_ANY_LINE_END.join(map(re.escape, LINE_END.split(form))))
        if first := pattern.search(note.text, start, end):
            break
    else:
        in_properties = with_line_ends(find).strip() in with_line_ends(note.text[: note.frontmatter.body_start])
        advice = (
            "It is in the frontmatter, which `set_property` changes."
            if in_properties and find.strip()
            else "Fetch the note, and copy the text exactly."
        )
        raise NotFound(f"`find` matches 0 times in the text below the frontmatter. {advice}")
    if not pattern.search(note.text, first.start() + 1, end):
        return first.span()
    starts = [match.start() for match in re.compile(f"(?={pattern.pattern})").finditer(note.text, start, end)]
    lines = ", ".join(dict.fromkeys(str(line_number(note.text, offset)) for offset in starts[:_MOST_LINES_NAMED]))
    raise InvalidInput(
        f"`find` matches {len(starts)} times (line {lines}). Add some of the text around it, or name a `section`."
    )


def _end_of_line(text: str, offset: int) -> int:
    rest = _REST_OF_LINE.match(text, offset)
    assert rest
    return rest.end()
