"""The actions of `edit`, from bytes to bytes. Whatever lies outside the edited span stays as it is."""

import re
import unicodedata
from typing import Literal

from pkb.changes.properties import delete_property, set_property
from pkb.errors import InvalidInput, NotFound
from pkb.formats.note import Note
from pkb.formats.sections import find_section
from pkb.formats.text import LINE_END, decode_exactly, line_number, with_line_ends
from pkb.formats.trailers import KANBAN_SETTINGS, Piece, trailer

Action = Literal["replace", "append", "prepend", "replace_section", "set_property", "delete_property"]

# What each action needs, and what else it takes.
_ARGUMENTS = {
    "replace": ({"find", "text"}, {"section"}),
    "append": ({"text"}, {"section"}),
    "prepend": ({"text"}, {"section"}),
    "replace_section": ({"section", "text"}, set()),
    "set_property": ({"key", "text"}, set()),
    "delete_property": ({"key"}, set()),
}
_ANY_LINE_END = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"
_BLANK_LINES = re.compile(r"(?:[ \t]*+(?:\r\n|\r|\n))*+")
_REST_OF_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)?")
_UNDERLINE = r" {0,3}(?:-+|=+)[ \t]*(?![^\r\n])"
_PARAGRAPH_LINE = r" {0,3}(?![#>`~]|[-*+] |\d+[.)] )\S[^\r\n]*(?:\r\n|\r|\n)"
_TABLE_HEAD = r"[^\r\n|]*\|[^\r\n]*(?:\r\n|\r|\n)[ |:]*-[-| :]*(?![^\r\n])"
_LINK_DEFINITION = r" {0,3}\[[^\]^\r\n]+\]:"
# Right below a line of text, a rule would make that a heading, and the others would become a part of it.
_NEEDS_BLANK_LINE = re.compile(rf"(?:{_PARAGRAPH_LINE})*?{_UNDERLINE}|{_TABLE_HEAD}|{_LINK_DEFINITION}")
_ENDS_ITS_BLOCK = re.compile(rf"#{{1,6}} |```|~~~|{_UNDERLINE}|{_LINK_DEFINITION}")
_BULLET = re.compile(r"[ \t]*-(?!\S)")
_LONGEST_LINE = 10_000


def edited(
    data: bytes,
    action: str,
    text: str | None = None,
    find: str | None = None,
    section: str | None = None,
    key: str | None = None,
) -> bytes:
    # Some clients send "" for every argument that they do not use.
    given = {name for name, value in {"find": find, "section": section, "key": key, "text": text}.items() if value}
    _check_arguments(action, given, text is not None)
    decoded = decode_exactly(data)
    note, line_end = Note("note.md", decoded.text), decoded.line_end
    if action == "set_property":
        return decoded.encode(set_property(note.text, key or "", text or "", line_end))
    if action == "delete_property":
        return decoded.encode(delete_property(note.text, key or ""))

    text = with_line_ends(text or "", line_end)
    if action == "replace":
        top, _, limit = _extent(note, section)
        start, end = _only_match(note, find or "", top, limit)
        return decoded.encode(note.text[:start] + text + note.text[end:])
    if action == "replace_section":
        return decoded.encode(_with_section(note, section or "", text, line_end))
    place = _end_of_content(note, section, text) if action == "append" else _start_of_content(note, section)
    return decoded.encode(_with_lines(note.text, place, place, text, line_end))


def _check_arguments(action: str, given: set[str], has_text: bool) -> None:
    if action not in _ARGUMENTS:
        raise InvalidInput(f"There is no action {action!r}. Use one of: {', '.join(_ARGUMENTS)}.")
    needed, optional = _ARGUMENTS[action]
    if missing := needed - given - ({"text"} if has_text else set()):
        raise InvalidInput(f"`{action}` needs {' and '.join(f'`{name}`' for name in sorted(missing))}.")
    if extra := given - needed - optional:
        raise InvalidInput(f"`{action}` does not take `{min(extra)}`. Leave it out, or choose another action.")


def _extent(note: Note, section: str | None) -> tuple[int, int, int]:
    """Where the section's heading begins, and where what is under it begins and ends. Without one, the body."""
    if not section:
        return note.frontmatter.body_start, note.frontmatter.body_start, len(note.text)
    heading, end = find_section(note.structure.headings, section, len(note.text))
    if end < len(note.text):
        end = len(note.text[:end].rstrip(" "))  # The next heading may be indented.
    return heading.start, _end_of_line(note.text, heading.end - 1), end


def _start_of_content(note: Note, section: str | None) -> int:
    _, start, limit = _extent(note, section)
    return _without_padding(note.text, start, limit)[0] if section else start


def _end_of_content(note: Note, section: str | None, added: str) -> int:
    """Above the trailer. Only further definitions go below those that are there."""
    _, start, limit = _extent(note, section)
    pieces = _trailer(note, start, limit)
    if _is_definitions(added):
        pieces = [piece for piece in pieces if piece.kind == "block"]
    if not (section or pieces):
        return limit
    return _without_padding(note.text, start, pieces[0].start if pieces else limit)[1]


def _with_section(note: Note, section: str, text: str, line_end: str) -> str:
    """Its trailer stays, but for the pieces that `text` brings itself, as it does if it was made from a `fetch`."""
    top, start, limit = _extent(note, section)
    text = _without_heading(text, note.text[top:start])
    pieces = _trailer(note, start, limit)
    brought = {(piece.kind, piece.name) for piece in trailer(text)}
    kept = [piece for piece in pieces if (piece.kind, piece.name) not in brought]
    if not kept:
        return _with_lines(note.text, *_without_padding(note.text, start, limit), text, line_end)
    remaining = "".join(note.text[piece.start : piece.end] for piece in kept)
    thinned = note.text[: pieces[0].start] + remaining + note.text[limit:]
    return _with_lines(thinned, *_without_padding(thinned, start, pieces[0].start), text, line_end)


def _trailer(note: Note, start: int, end: int) -> list[Piece]:
    """A rule by itself is text like any other, but on a Kanban board, where it sets the archive apart."""
    pieces = trailer(note.text, start, end)
    is_only_rules = all(piece.kind == "rule" for piece in pieces)
    return [] if is_only_rules and KANBAN_SETTINGS not in note.text[end:] else pieces


def _is_definitions(text: str) -> bool:
    pieces = trailer(text)
    return bool(pieces) and pieces[0].kind == "definition" and not text[: pieces[0].start].strip()


def _without_padding(text: str, start: int, end: int) -> tuple[int, int]:
    """The blank lines after a heading and before the next belong to the layout."""
    if not (content := text[start:end].rstrip(" \t\r\n")):
        return start, start
    padding = _BLANK_LINES.match(content)
    assert padding
    return start + padding.end(), _end_of_line(text, start + len(content))


def _without_heading(text: str, heading: str) -> str:
    """Models often repeat the heading of the section that they replace."""
    first = _end_of_line(text, 0)
    return text[first:].lstrip("\r\n") if text[:first].strip() == heading.strip() else text


def _with_lines(text: str, start: int, end: int, lines: str, line_end: str) -> str:
    """Put `lines` on lines of their own. A note that ends without a line end gains none."""
    before, after = text[:start], text[end:]
    if not lines:
        return before + after
    if before[-1:] not in "\r\n" and lines[0] not in "\r\n":
        before += line_end
    if lines[-1:] not in "\r\n" and (after or text[-1:] in "\r\n"):
        lines += line_end
    if _would_join(before, lines):
        before += line_end
    if _would_join(lines, after):
        lines += line_end
    return before + lines + after


def _would_join(above: str, below: str) -> bool:
    """Whether `below` needs a blank line to stay what it is, and to leave the last line of `above` what that is."""
    last_line = with_line_ends(above[-_LONGEST_LINE:]).removesuffix("\n").rpartition("\n")[2]
    if not last_line.strip() or _ENDS_ITS_BLOCK.match(last_line):
        return False
    is_one_list = _BULLET.match(last_line) and _BULLET.match(below)
    return not is_one_list and bool(_NEEDS_BLANK_LINE.match(below))


def _only_match(note: Note, find: str, start: int, end: int) -> tuple[int, int]:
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
    lines = ", ".join(dict.fromkeys(str(line_number(note.text, offset)) for offset in starts[:10]))
    raise InvalidInput(
        f"`find` matches {len(starts)} times (line {lines}). Add some of the text around it, or name a `section`."
    )


def _end_of_line(text: str, offset: int) -> int:
    rest = _REST_OF_LINE.match(text, offset)
    assert rest
    return rest.end()
