"""Rich Text Format."""

import re

from pkb.formats.documents.converting import to_markdown
from pkb.formats.documents.preparing.prepared import EMBEDDED_OBJECTS, EQUATION_FIELDS, Prepared
from pkb.formats.inline import END, LOWERED, RAISED, mark_for_shift

_SCRIPTS = {b"super": RAISED, b"sub": LOWERED, b"nosupersub": ""}
_DEFAULT_SHIFT = 6
_TOKEN = re.compile(rb"[{}]|\\[\\{}]|\\(super|sub|nosupersub|plain|up|dn|bin)(?![a-z])(\d{0,9}) ?")
_OFF_THE_LINE = re.compile(rb"\\(?:super|sub|(?:up|dn)(?![a-z0]))")
_SIDE_TEXT = re.compile(
    rb"\{\s*(?:\\\*\s*)?\\(?:(?P<margin>(?:header|footer)[lrf]?)|(?P<comment>annotation)"
    rb"|(?P<box>sn gtextUNICODE\}\{\\sv))(?![a-z]) ?"
)
_BRACE = re.compile(rb"[{}]|\\[\\{}]")
_FONTS = re.compile(rb"\{\s*\\fonttbl")
_STRAY_STAR = re.compile(rb"\\\*(?<=[a-z0-9]\\\*)(?=\\cs\d)")
_DELETED = re.compile(rb"\\deleted(?![a-z])")
_EQUATION_FIELD = re.compile(rb"\\fldinst[^}]{0,200}?\bEQ\b")
_PICTURE = re.compile(rb"\\pict(?![a-z])")


def prepare(data: bytes) -> Prepared:
    data = _STRAY_STAR.sub(b"", data)  # Old versions of OpenOffice write it, and anydoc then skips the group.
    data = _DELETED.sub(rb"\\strike", data)
    if _OFF_THE_LINE.search(data):
        data = _with_marks(data)
    prepared = Prepared(data, pictures=len(_PICTURE.findall(data)) - data.count(b"\\nonshppict"))
    _add_side_text(data, prepared)
    if b"\\objdata" in data:
        prepared.left_out.append(EMBEDDED_OBJECTS)
    if _EQUATION_FIELD.search(data):
        prepared.left_out.append(EQUATION_FIELDS)
    return prepared


def _with_marks(data: bytes) -> bytes:
    pieces, outer = [], []
    script, shift, copied, at = "", "", 0, 0
    while token := _TOKEN.search(data, at):
        at, before = token.end(), script or shift
        if token[0] == b"{":
            outer.append((script, shift))
        elif token[0] == b"}":
            script, shift = outer.pop() if outer else ("", "")
        elif token[1] == b"bin":
            at += int(token[2] or 0)
        elif token[1] in (b"up", b"dn"):
            half_points = int(token[2] or _DEFAULT_SHIFT)
            shift = mark_for_shift(half_points if token[1] == b"up" else -half_points)
        elif token[1] == b"plain":
            script = shift = ""
        elif token[1]:
            script = "" if token[2] == b"0" else _SCRIPTS[token[1]]
        if (position := script or shift) != before:
            # A mark must stay inside the group that it belongs to, which anydoc may skip.
            split = token.start() if token[0] == b"}" else at
            pieces += [data[copied:split], _escaped(END if before else ""), data[split:at], _escaped(position)]
            copied = at
    return b"".join([*pieces, data[copied:]])


def _escaped(mark: str) -> bytes:
    return rb"{\uc0\u%d}" % (ord(mark) - 2**16) if mark else b""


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
            lines += [line.strip("| \\") for line in text.splitlines() if any(map(str.isalnum, line))]


def _group_end(data: bytes, inside: int) -> int:
    depth = 1
    for brace in _BRACE.finditer(data, inside):
        depth += {b"{": 1, b"}": -1}.get(brace[0], 0)
        if depth == 0:
            return brace.end()
    return len(data)
