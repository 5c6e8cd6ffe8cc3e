r"""Prepares a file in Rich Text Format. RTF is text with groups in braces and control words such as `\super`."""

import re
import struct

from pkb.formats.documents.office_formats.anydoc_markdown import to_markdown, with_whole_words
from pkb.formats.documents.office_formats.prepared import EMBEDDED_OBJECTS, EQUATION_FIELDS, SYMBOL_CHARACTERS, Prepared
from pkb.formats.documents.office_formats.symbol_font import SYMBOLS, symbol_table_for
from pkb.formats.inline_marks import END, HIDDEN, LOWERED, RAISED, mark_for_shift, write_marked

_MARK_OF_SCRIPT = {b"super": RAISED, b"sub": LOWERED, b"nosupersub": ""}
_DEFAULT_SHIFT_HALF_POINTS = 6
_MAX_SYMBOL_FONTS = 20
_TOKEN = re.compile(rb"[{}]|\\[\\{}]|\\(super|sub|nosupersub|plain|up|dn|v|bin)(?![a-z])(\d{0,9}) ?")
_NEEDS_MARKS = re.compile(rb"\\(?:super|sub|(?:up|dn|v)(?![a-z0]))")
_SIDE_TEXT = re.compile(
    rb"\{\s*(?:\\\*\s*)?\\(?:(?P<header_footer>(?:header|footer)[lrf]?)|(?P<comment>annotation)"
    rb"|(?P<box>sn gtextUNICODE\}\{\\sv))(?![a-z]) ?"
)
_MARKDOWN_EMPHASIS = re.compile(r"(?<![\\*])(\*{1,3})([^\s*](?:\\.|[^*\\])*+)\1")
_MARKDOWN_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_BRACE = re.compile(rb"[{}]|\\[\\{}]")
_FONT_TABLE = re.compile(rb"\{\s*\\fonttbl")
_STRAY_STAR = re.compile(rb"\\\*(?<=[a-z0-9]\\\*)(?=\\cs\d)")
_DELETED = re.compile(rb"\\deleted(?![a-z])")
_EQUATION_FIELD = re.compile(rb"\\fldinst[^}]{0,200}?\bEQ\b")
_SYMBOL_FONT = re.compile(rb"\\f(\d{1,9})(?:\\[a-z]+\d* ?|\{[^{}]{0,99}\}| ){0,9}Symbol[;{]")
_SYMBOL_FIELD = re.compile(
    rb'\{\\field\s*\{\\\*\\fldinst\s*SYMBOL (\d{1,5}) \\\\f "([^"{}]*)"[^{}]*\}\s*\{\\fldrslt[\\\w\s]*\}\}'
)
_OTHER_SYMBOL_FIELD = re.compile(rb"\\fldinst[^}]{0,200}?\bSYMBOL \d")
_CHARACTER = re.compile(rb"\\u(-?\d{1,5}) ?(?:\\'[0-9a-f]{2}|\?)|\\'([0-9a-f]{2})|[^\\{};]")
_CONTROLS_THAT_KEEP_THE_FONT = rb"(?:\\(?!f\d|u-?\d|plain|par)[a-z]+-?\d*+ ?|[\r\n]){0,30}+"
_PICTURE = re.compile(rb"\\pict(?![a-z])")


def prepare(data: bytes) -> Prepared:
    data = _STRAY_STAR.sub(b"", data)  # Old versions of OpenOffice write it, and anydoc then skips the group.
    data = _DELETED.sub(rb"\\strike", data)
    data = _with_symbols(data)
    if _NEEDS_MARKS.search(data):
        data = _with_marks(data)
    fallback_pictures = data.count(b"\\nonshppict")  # Each repeats a picture for older readers.
    prepared = Prepared(data, pictures=len(_PICTURE.findall(data)) - fallback_pictures)
    _add_side_text(data, prepared)
    if b"\\objdata" in data:
        prepared.left_out.append(EMBEDDED_OBJECTS)
    if _EQUATION_FIELD.search(data):
        prepared.left_out.append(EQUATION_FIELDS)
    if _OTHER_SYMBOL_FIELD.search(data):
        prepared.left_out.append(SYMBOL_CHARACTERS)
    return prepared


def _with_marks(data: bytes) -> bytes:
    """Inserts marks wherever text begins or ceases to be raised, lowered or hidden."""
    pieces, outer_states = [], []
    script = shift = hidden = ""
    copied = at = 0
    while token := _TOKEN.search(data, at):
        at = token.end()
        word, parameter = token.groups()
        old_mark = hidden or script or shift
        if token[0] == b"{":
            outer_states.append((script, shift, hidden))
        elif token[0] == b"}":
            script, shift, hidden = outer_states.pop() if outer_states else ("", "", "")
        elif word == b"bin":  # So many raw bytes follow.
            at += int(parameter or 0)
        elif word in (b"up", b"dn"):
            half_points = int(parameter or _DEFAULT_SHIFT_HALF_POINTS)
            shift = mark_for_shift(half_points if word == b"up" else -half_points)
        elif word == b"plain":
            script = shift = hidden = ""
        elif word == b"v":
            hidden = "" if parameter == b"0" else HIDDEN
        elif word:
            script = "" if parameter == b"0" else _MARK_OF_SCRIPT[word]
        new_mark = hidden or script or shift
        if new_mark != old_mark:
            # A mark must stay inside the group that it belongs to, which anydoc may skip.
            split = token.start() if token[0] == b"}" else at
            closing = _unicode_escape(END if old_mark else "")
            pieces += [data[copied:split], closing, data[split:at], _unicode_escape(new_mark)]
            copied = at
    return b"".join([*pieces, data[copied:]])


def _with_symbols(data: bytes) -> bytes:
    """Writes symbols as Unicode. anydoc drops `SYMBOL` fields, and reads text in the font Symbol as Latin."""
    data = _SYMBOL_FIELD.sub(_symbol_of_field, data)
    fonts = _FONT_TABLE.search(data)
    end = _group_end(data, fonts.end()) if fonts else 0
    numbers = _SYMBOL_FONT.findall(data, 0, end)[:_MAX_SYMBOL_FONTS]
    if not numbers:
        return data
    start = rb"\\f(?:%s)(?!\d) ?+%s" % (b"|".join(numbers), _CONTROLS_THAT_KEEP_THE_FONT)
    runs = re.compile(rb"(%s)((?:%s)+)" % (start, _CHARACTER.pattern))
    return data[:end] + runs.sub(lambda run: run[1] + _in_symbol_font(run[2]), data[end:])


def _symbol_of_field(field: re.Match[bytes]) -> bytes:
    code, font = field.groups()
    return _unicode_escape(SYMBOLS.get(int(code), " ") if font == b"Symbol" else " ")


def _in_symbol_font(run: bytes) -> bytes:
    characters = [(_character_code(found), found[0]) for found in _CHARACTER.finditer(run)]
    symbols = symbol_table_for("".join(chr(code) for code, _ in characters))
    return b"".join(_unicode_escape(symbols[code]) if code in symbols else written for code, written in characters)


def _character_code(character: re.Match[bytes]) -> int:
    signed_decimal, hexadecimal = character.groups()
    if signed_decimal:
        return int(signed_decimal) % 2**16
    return int(hexadecimal, 16) if hexadecimal else ord(character[0])


def _unicode_escape(character: str) -> bytes:
    """The RTF for one character, or nothing for "". RTF writes its code as a signed number of 16 bits."""
    if not character:
        return b""
    (code,) = struct.unpack("<h", character.encode("utf-16-le"))
    return rb"{\uc0\u%d}" % code


def _add_side_text(data: bytes, prepared: Prepared) -> None:
    """Converts each kind of side text as a document of its own, with the font table, which gives the encodings."""
    fonts = _FONT_TABLE.search(data)
    opening = data[: _group_end(data, fonts.end())] if fonts else b"{" + data[1:].partition(b"{")[0]
    lines_of_kind = {
        "header_footer": prepared.headers_and_footers,
        "comment": prepared.comments,
        "box": prepared.text_boxes,
    }
    groups: dict[str | None, list[bytes]] = {kind: [] for kind in lines_of_kind}
    end = 0
    while start := _SIDE_TEXT.search(data, end):
        end = _group_end(data, start.end())
        groups[start.lastgroup].append(b"{" + data[start.end() : end] + rb"\par\pard ")
    for kind, lines in lines_of_kind.items():
        if groups[kind]:
            text = to_markdown(opening + b"".join(groups[kind]) + b"}", "rtf")
            text = with_whole_words(write_marked(text))
            lines += [_plain_text(line.strip("| \\")) for line in text.splitlines() if any(map(str.isalnum, line))]


def _plain_text(markdown: str) -> str:
    """Removes emphasis and escapes, because the side text of every format is plain."""
    return _MARKDOWN_ESCAPE.sub(r"\1", _MARKDOWN_EMPHASIS.sub(r"\2", markdown))


def _group_end(data: bytes, inside: int) -> int:
    """The offset after the brace that closes the group around the offset `inside`."""
    depth = 1
    for brace in _BRACE.finditer(data, inside):
        if brace[0] == b"{":
            depth += 1
        elif brace[0] == b"}":
            depth -= 1
        if depth == 0:
            return brace.end()
    return len(data)
