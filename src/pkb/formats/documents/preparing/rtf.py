"""Rich Text Format."""

import re

from pkb.formats.documents.converting import to_markdown, with_whole_words
from pkb.formats.documents.preparing.prepared import EMBEDDED_OBJECTS, EQUATION_FIELDS, SYMBOL_CHARACTERS, Prepared
from pkb.formats.documents.preparing.symbols import SYMBOLS, symbols_for
from pkb.formats.inline import END, HIDDEN, LOWERED, RAISED, mark_for_shift, write_marked

_SCRIPTS = {b"super": RAISED, b"sub": LOWERED, b"nosupersub": ""}
_DEFAULT_SHIFT = 6
_MAX_SYMBOL_FONTS = 20
_TOKEN = re.compile(rb"[{}]|\\[\\{}]|\\(super|sub|nosupersub|plain|up|dn|v|bin)(?![a-z])(\d{0,9}) ?")
_NEEDS_MARKS = re.compile(rb"\\(?:super|sub|(?:up|dn|v)(?![a-z0]))")
_SIDE_TEXT = re.compile(
    rb"\{\s*(?:\\\*\s*)?\\(?:(?P<margin>(?:header|footer)[lrf]?)|(?P<comment>annotation)"
    rb"|(?P<box>sn gtextUNICODE\}\{\\sv))(?![a-z]) ?"
)
_EMPHASIS = re.compile(r"(?<![\\*])(\*{1,3})([^\s*](?:\\.|[^*\\])*+)\1")
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")
_BRACE = re.compile(rb"[{}]|\\[\\{}]")
_FONTS = re.compile(rb"\{\s*\\fonttbl")
_STRAY_STAR = re.compile(rb"\\\*(?<=[a-z0-9]\\\*)(?=\\cs\d)")
_DELETED = re.compile(rb"\\deleted(?![a-z])")
_EQUATION_FIELD = re.compile(rb"\\fldinst[^}]{0,200}?\bEQ\b")
_SYMBOL_FONT = re.compile(rb"\\f(\d{1,9})(?:\\[a-z]+\d* ?|\{[^{}]{0,99}\}| ){0,9}Symbol[;{]")
_SYMBOL_FIELD = re.compile(
    rb'\{\\field\s*\{\\\*\\fldinst\s*SYMBOL (\d{1,5}) \\\\f "([^"{}]*)"[^{}]*\}\s*\{\\fldrslt[\\\w\s]*\}\}'
)
_OTHER_SYMBOL_FIELD = re.compile(rb"\\fldinst[^}]{0,200}?\bSYMBOL \d")
_CHARACTER = re.compile(rb"\\u(-?\d{1,5}) ?(?:\\'[0-9a-f]{2}|\?)|\\'([0-9a-f]{2})|[^\\{};]")
_SAME_FONT = rb"(?:\\(?!f\d|u-?\d|plain|par)[a-z]+-?\d*+ ?|[\r\n]){0,30}+"
_PICTURE = re.compile(rb"\\pict(?![a-z])")


def prepare(data: bytes) -> Prepared:
    data = _STRAY_STAR.sub(b"", data)  # Old versions of OpenOffice write it, and anydoc then skips the group.
    data = _DELETED.sub(rb"\\strike", data)
    data = _with_symbols(data)
    if _NEEDS_MARKS.search(data):
        data = _with_marks(data)
    prepared = Prepared(data, pictures=len(_PICTURE.findall(data)) - data.count(b"\\nonshppict"))
    _add_side_text(data, prepared)
    if b"\\objdata" in data:
        prepared.left_out.append(EMBEDDED_OBJECTS)
    if _EQUATION_FIELD.search(data):
        prepared.left_out.append(EQUATION_FIELDS)
    if _OTHER_SYMBOL_FIELD.search(data):
        prepared.left_out.append(SYMBOL_CHARACTERS)
    return prepared


def _with_marks(data: bytes) -> bytes:
    pieces, outer = [], []
    script = shift = hidden = ""
    copied = at = 0
    while token := _TOKEN.search(data, at):
        at, before = token.end(), hidden or script or shift
        if token[0] == b"{":
            outer.append((script, shift, hidden))
        elif token[0] == b"}":
            script, shift, hidden = outer.pop() if outer else ("", "", "")
        elif token[1] == b"bin":
            at += int(token[2] or 0)
        elif token[1] in (b"up", b"dn"):
            half_points = int(token[2] or _DEFAULT_SHIFT)
            shift = mark_for_shift(half_points if token[1] == b"up" else -half_points)
        elif token[1] == b"plain":
            script = shift = hidden = ""
        elif token[1] == b"v":
            hidden = "" if token[2] == b"0" else HIDDEN
        elif token[1]:
            script = "" if token[2] == b"0" else _SCRIPTS[token[1]]
        if (position := hidden or script or shift) != before:
            # A mark must stay inside the group that it belongs to, which anydoc may skip.
            split = token.start() if token[0] == b"}" else at
            pieces += [data[copied:split], _escaped(END if before else ""), data[split:at], _escaped(position)]
            copied = at
    return b"".join([*pieces, data[copied:]])


def _with_symbols(data: bytes) -> bytes:
    """anydoc drops the field for a symbol, and reads text in the font Symbol as Latin."""
    data = _SYMBOL_FIELD.sub(_symbol_of_field, data)
    fonts = _FONTS.search(data)
    end = _group_end(data, fonts.end()) if fonts else 0
    if not (numbers := _SYMBOL_FONT.findall(data, 0, end)[:_MAX_SYMBOL_FONTS]):
        return data
    start = rb"\\f(?:%s)(?!\d) ?+%s" % (b"|".join(numbers), _SAME_FONT)
    runs = re.compile(rb"(%s)((?:%s)+)" % (start, _CHARACTER.pattern))
    return data[:end] + runs.sub(lambda run: run[1] + _in_symbol_font(run[2]), data[end:])


def _symbol_of_field(field: re.Match[bytes]) -> bytes:
    return _escaped(SYMBOLS.get(int(field[1]), " ") if field[2] == b"Symbol" else " ")


def _in_symbol_font(run: bytes) -> bytes:
    characters = [(_code(found), found[0]) for found in _CHARACTER.finditer(run)]
    symbols = symbols_for("".join(chr(code) for code, _ in characters))
    return b"".join(_escaped(symbols[code]) if code in symbols else written for code, written in characters)


def _code(character: re.Match[bytes]) -> int:
    if character[1]:
        return int(character[1]) % 2**16
    return int(character[2], 16) if character[2] else character[0][0]


def _escaped(character: str) -> bytes:
    """RTF's numbers have 16 bits and a sign."""
    return rb"{\uc0\u%d}" % ((ord(character) + 2**15) % 2**16 - 2**15) if character else b""


def _add_side_text(data: bytes, prepared: Prepared) -> None:
    """Each kind is converted as a document of its own, with the fonts that tell its encodings."""
    fonts = _FONTS.search(data)
    opening = data[: _group_end(data, fonts.end())] if fonts else b"{" + data[1:].partition(b"{")[0]
    groups: dict[str | None, list[bytes]] = {"margin": [], "comment": [], "box": []}
    end = 0
    while start := _SIDE_TEXT.search(data, end):
        end = _group_end(data, start.end())
        groups[start.lastgroup].append(b"{" + data[start.end() : end] + rb"\par\pard ")
    for kind, lines in (("margin", prepared.margins), ("comment", prepared.comments), ("box", prepared.text_boxes)):
        if groups[kind]:
            text = to_markdown(opening + b"".join(groups[kind]) + b"}", "rtf")
            text = with_whole_words(write_marked(text))
            lines += [_words_of(line.strip("| \\")) for line in text.splitlines() if any(map(str.isalnum, line))]


def _words_of(markdown: str) -> str:
    """Side text is plain, as that of the other formats is."""
    return _ESCAPED.sub(r"\1", _EMPHASIS.sub(r"\2", markdown))


def _group_end(data: bytes, inside: int) -> int:
    depth = 1
    for brace in _BRACE.finditer(data, inside):
        depth += {b"{": 1, b"}": -1}.get(brace[0], 0)
        if depth == 0:
            return brace.end()
    return len(data)
