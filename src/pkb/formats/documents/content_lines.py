"""The `NAME;PARAMETER=x:value` lines that calendars and address books are made of, in all their versions.

`icalendar` knows neither quoted-printable nor parameters without a name, and needs half of a worker's time for a
large calendar. `vobject` gives up a whole file at one bad value.
"""

import binascii
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pkb.formats.charsets import decode_labelled
from pkb.formats.text import decode

_LINE = re.compile(rb'(?:([\w-]++)\.)?([\w-]++)(;(?:[^":]++|"[^"]*+"|")*+)?:')
_PARAMETER = re.compile(r';\s*+(?:([\w-]++)\s*+=)?((?:[^";]++|"[^"]*+"|")*+)')
_CHARSET = re.compile(rb';CHARSET="?([\w-]{1,40})', re.I)
_ESCAPE = re.compile(r'\\([nN,;:"\\])')
# Quoted-printable has line ends of its own, so `C:\new` is a path there.
_LITERAL_BACKSLASH = re.compile(r"\\(?![,;])")
_BASE64 = re.compile(rb"[A-Za-z0-9+/=]*+\s*+")
_ENCODINGS = ("QUOTED-PRINTABLE", "BASE64", "8BIT", "7BIT")
_FREE_TEXT = ("SUMMARY", "DESCRIPTION", "LOCATION", "COMMENT", "NOTE", "LABEL", "ADR")
_NEVER_INSIDE_EACH_OTHER = ("VEVENT", "VTODO", "VJOURNAL", "VFREEBUSY", "VTIMEZONE", "VCARD")
_DEEPEST = 10
_MARKS_AND_SPACE = b"\xef\xbb\xbf\xfe\xff \t\r\n"
_PADDING = b" \t\r\n\0\x1a"


class Property(NamedTuple):
    name: str
    parameters: Mapping[str, str]
    """The values of a repeated one are joined by commas."""
    value: str
    """Still with its backslashes."""
    group: str = ""

    @property
    def text(self) -> str:
        return unescaped(self.value).strip()

    @property
    def is_binary(self) -> bool:
        is_encoded = self.parameters.get("ENCODING", "").upper() in ("B", "BASE64")
        return is_encoded or (self.value.startswith("data:") and ";base64," in self.value[:200])

    def parameter(self, name: str) -> str:
        """As text for people. RFC 6868 escapes with carets, and many programs with backslashes."""
        value = unescaped(self.parameters.get(name, ""))
        return value.replace("^n", "\n").replace("^'", '"').replace("^^", "^").strip()

    def parts(self, separator: str) -> list[str]:
        pattern = rf"{separator}((?:[^\\{separator}]++|\\.?)*+)"
        return [unescaped(part).strip() for part in re.findall(pattern, f"{separator}{self.value}", re.S)]


@dataclass
class Component:
    name: str
    properties: list[Property] = field(default_factory=list)
    children: list["Component"] = field(default_factory=list)
    is_damaged: bool = False
    """It has no end, or a line that is no property."""

    def all(self, name: str) -> list[Property]:
        return [each for each in self.properties if each.name == name]

    def first(self, name: str) -> Property | None:
        return next((each for each in self.properties if each.name == name), None)

    def text(self, name: str) -> str:
        found = self.first(name)
        return found.text if found else ""

    def walk(self) -> Iterator["Component"]:
        """Itself and all that is in it."""
        yield self
        for child in self.children:
            yield from child.walk()


class ContentLines(NamedTuple):
    root: Component
    """Stands for the file. It has whatever is in no component."""
    encoding: str | None


def begins_with(component: str, head: bytes) -> bool:
    """In any encoding, without the cost of decoding every file that is asked about."""
    start = head[:256].replace(b"\0", b"").lstrip(_MARKS_AND_SPACE)
    return start.upper().startswith(f"BEGIN:{component}".encode())


def unescaped(value: str) -> str:
    return _ESCAPE.sub(lambda found: "\n" if found[1] in "nN" else found[1], value)


def read_content_lines(data: bytes, encoding: str | None) -> ContentLines:
    """Lines are joined as bytes, because a fold may fall inside a character, and each may name its own charset."""
    if b"\0" in data[:256]:
        data = decode(data).text.encode(errors="replace")
    lines = list(_unfolded(data))
    unlabelled = [line for line in lines if not line.isascii() and not _CHARSET.search(line)]
    legacy_encoding = decode(b"\n".join(unlabelled), encoding).legacy_encoding
    tree = _Tree()
    for line in lines:
        if found := _property(line, legacy_encoding or encoding):
            tree.add(found)
        else:
            tree.add_stray(line, legacy_encoding)
    tree.close_from(1)
    return ContentLines(tree.open[0], legacy_encoding or _legacy_label(data))


def _legacy_label(data: bytes) -> str | None:
    labels = (found[1].decode().lower() for found in _CHARSET.finditer(data))
    return next((label for label in labels if not label.startswith("utf")), None)


class _Tree:
    def __init__(self) -> None:
        self.open = [Component("")]
        self._strays: list[str] = []

    def add(self, found: Property) -> None:
        self._keep_strays()
        if found.name == "BEGIN":
            self._begin(found.text.upper())
        elif found.name == "END":
            self._end(found.text.upper())
        else:
            self.open[-1].properties.append(found)

    def add_stray(self, line: bytes, encoding: str | None) -> None:
        """Careless programs break a text or a picture into lines without folding it."""
        component = self.open[-1]
        last = component.properties[-1] if component.properties else None
        if last and last.name in _FREE_TEXT:
            self._strays.append(_text(line, encoding))
        elif not (last and last.is_binary and _BASE64.fullmatch(line)):
            component.is_damaged = True

    def close_from(self, depth: int) -> None:
        self._keep_strays()
        for unfinished in self.open[depth:]:
            unfinished.is_damaged = True
        del self.open[depth:]

    def _keep_strays(self) -> None:
        if self._strays:
            properties = self.open[-1].properties
            properties[-1] = properties[-1]._replace(value="\n".join([properties[-1].value, *self._strays]))
            self._strays.clear()

    def _begin(self, name: str) -> None:
        parent = self.open[-1]
        is_agent = name == "VCARD" and bool(parent.properties) and parent.properties[-1].name == "AGENT"
        if name == "VCALENDAR":
            self.close_from(1)
        elif name in _NEVER_INSIDE_EACH_OTHER and not is_agent:
            self.close_from(2 if len(self.open) > 1 and self.open[1].name == "VCALENDAR" else 1)
        self.close_from(_DEEPEST)
        component = Component(name)
        self.open[-1].children.append(component)
        self.open.append(component)

    def _end(self, name: str) -> None:
        for depth in range(len(self.open) - 1, 0, -1):
            if self.open[depth].name == name:
                self.open[depth].is_damaged |= depth < len(self.open) - 1
                self.close_from(depth + 1)
                self.open.pop()
                return
        self.open[-1].is_damaged = True


def _unfolded(data: bytes) -> Iterator[bytes]:
    pieces: list[bytes] = []
    is_quoted_printable = False
    # Files that were joined keep their byte order marks, and iOS doubles the carriage return.
    for line in data.replace(b"\xef\xbb\xbf", b"").replace(b"\r\r\n", b"\n").strip(_PADDING).splitlines():
        if is_quoted_printable and pieces[-1].endswith(b"=") and not line.startswith(b"END:V"):
            pieces[-1] = pieces[-1][:-1]
            pieces.append(line)
        elif line.startswith((b" ", b"\t")):
            pieces.append(line[1:])
        elif line:
            if pieces:
                yield b"".join(pieces)
            pieces = [line]
            is_quoted_printable = b"QUOTED-PRINTABLE" in line.partition(b":")[0].upper()
    if pieces:
        yield b"".join(pieces)


def _property(line: bytes, encoding: str | None) -> Property | None:
    if not (found := _LINE.match(line)):
        return None
    group, name, written_parameters = found.groups(b"")
    parameters = _parameters(_text(written_parameters, encoding)) if written_parameters else {}
    upper_name, value = name.decode().upper(), line[found.end() :]
    transfer = parameters.get("ENCODING", "").upper()
    if transfer == "QUOTED-PRINTABLE":
        value = binascii.a2b_qp(value)
    elif transfer in ("B", "BASE64") and upper_name in (*_FREE_TEXT, "FN", "N", "ORG", "TITLE"):
        try:
            value = binascii.a2b_base64(value + b"==")
        except binascii.Error:
            return None
        del parameters["ENCODING"]
    text = decode_labelled(value, parameters["CHARSET"]).text if "CHARSET" in parameters else _text(value, encoding)
    if transfer == "QUOTED-PRINTABLE":
        text = _LITERAL_BACKSLASH.sub(r"\\\\", text)
    return Property(upper_name, parameters, text, group.decode().lower())


def _parameters(written: str) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    for name, value in _PARAMETER.findall(written):
        # vCard 2.1 leaves out the names of these two.
        name = name.upper() or ("ENCODING" if value.upper() in _ENCODINGS else "TYPE")
        values.setdefault(name, []).append(value.replace('"', ""))
    return {name: ",".join(each) for name, each in values.items()}


def _text(data: bytes, encoding: str | None) -> str:
    return data.decode() if data.isascii() else decode_labelled(data, encoding or "").text
