"""Parses the `NAME;PARAMETER=x:value` lines of iCalendar (RFC 5545) and vCard (RFC 6350), and of their old versions.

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
_HEAD_BYTES = 256
_DATA_URL_HEAD = 200
_BOM_AND_SPACE = b"\xef\xbb\xbf\xfe\xff \t\r\n"
_PADDING = b" \t\r\n\0\x1a"


class ContentLine(NamedTuple):
    """One property of a component."""

    name: str
    parameters: Mapping[str, str]
    """The values of a repeated parameter are joined by commas."""
    value: str
    """It still has its backslash escapes. `text` and `parts` resolve them."""
    group: str = ""

    @property
    def text(self) -> str:
        return unescaped(self.value).strip()

    @property
    def is_binary(self) -> bool:
        is_encoded = self.parameters.get("ENCODING", "").upper() in ("B", "BASE64")
        return is_encoded or (self.value.startswith("data:") and ";base64," in self.value[:_DATA_URL_HEAD])

    def parameter(self, name: str) -> str:
        """A parameter's value without its escapes: the carets of RFC 6868, and many programs' backslashes."""
        value = unescaped(self.parameters.get(name, ""))
        return value.replace("^n", "\n").replace("^'", '"').replace("^^", "^").strip()

    def parts(self, separator: str) -> list[str]:
        pattern = rf"{separator}((?:[^\\{separator}]++|\\.?)*+)"
        return [unescaped(part).strip() for part in re.findall(pattern, f"{separator}{self.value}", re.S)]


@dataclass
class Component:
    """Everything between a `BEGIN` line and its `END`, such as an event or a card."""

    name: str
    properties: list[ContentLine] = field(default_factory=list)
    children: list["Component"] = field(default_factory=list)
    is_damaged: bool = False
    """Whether it lacks its `END`, or has a line that is not a property."""

    def all(self, name: str) -> list[ContentLine]:
        return [each for each in self.properties if each.name == name]

    def first(self, name: str) -> ContentLine | None:
        return next((each for each in self.properties if each.name == name), None)

    def text(self, name: str) -> str:
        found = self.first(name)
        return found.text if found else ""

    def walk(self) -> Iterator["Component"]:
        """This component and all that are inside it."""
        yield self
        for child in self.children:
            yield from child.walk()


class ParsedFile(NamedTuple):
    root: Component
    """A component without a name that stands for the file. Its properties are the lines outside any component."""
    encoding: str | None
    """How the file was read, if it is not Unicode."""


def begins_with(component: str, head: bytes) -> bool:
    """Whether a file begins with that component, in any encoding. It avoids the cost of decoding every file."""
    start = head[:_HEAD_BYTES].replace(b"\0", b"").lstrip(_BOM_AND_SPACE)
    return start.upper().startswith(f"BEGIN:{component}".encode())


def unescaped(value: str) -> str:
    return _ESCAPE.sub(lambda found: "\n" if found[1] in "nN" else found[1], value)


def read_content_lines(data: bytes, encoding: str | None) -> ParsedFile:
    """Parses a file.

    Lines are unfolded as bytes, because a fold may fall inside a character, and each line may name its own charset.
    """
    if b"\0" in data[:_HEAD_BYTES]:  # UTF-16 or UTF-32.
        data = decode(data).text.encode(errors="replace")
    lines = list(_unfolded(data))
    unlabelled = [line for line in lines if not line.isascii() and not _CHARSET.search(line)]
    legacy_encoding = decode(b"\n".join(unlabelled), encoding).legacy_encoding
    tree = _TreeBuilder()
    for line in lines:
        if found := _parse_line(line, legacy_encoding or encoding):
            tree.add(found)
        else:
            tree.add_stray_line(line, legacy_encoding)
    tree.close_from(1)
    return ParsedFile(tree.open[0], legacy_encoding or _legacy_label(data))


def _legacy_label(data: bytes) -> str | None:
    labels = (found[1].decode().lower() for found in _CHARSET.finditer(data))
    return next((label for label in labels if not label.startswith("utf")), None)


class _TreeBuilder:
    """Nests lines into components. `open` lists the unfinished ones, beginning with the root."""

    def __init__(self) -> None:
        self.open = [Component("")]
        self._stray_lines: list[str] = []

    def add(self, found: ContentLine) -> None:
        self._append_stray_lines()
        if found.name == "BEGIN":
            self._begin(found.text.upper())
        elif found.name == "END":
            self._end(found.text.upper())
        else:
            self.open[-1].properties.append(found)

    def add_stray_line(self, line: bytes, encoding: str | None) -> None:
        """Takes a line that is not a property. Some programs break a text or a picture into lines without folding."""
        component = self.open[-1]
        last = component.properties[-1] if component.properties else None
        if last and last.name in _FREE_TEXT:
            self._stray_lines.append(_decode(line, encoding))
        elif not (last and last.is_binary and _BASE64.fullmatch(line)):
            component.is_damaged = True

    def close_from(self, depth: int) -> None:
        """Closes the components at `depth` and deeper, and marks them as damaged, since they lack their `END`."""
        self._append_stray_lines()
        for unfinished in self.open[depth:]:
            unfinished.is_damaged = True
        del self.open[depth:]

    def _append_stray_lines(self) -> None:
        if self._stray_lines:
            properties = self.open[-1].properties
            properties[-1] = properties[-1]._replace(value="\n".join([properties[-1].value, *self._stray_lines]))
            self._stray_lines.clear()

    def _begin(self, name: str) -> None:
        parent = self.open[-1]
        is_agent = name == "VCARD" and bool(parent.properties) and parent.properties[-1].name == "AGENT"
        if name == "VCALENDAR":
            self.close_from(1)
        elif name in _NEVER_INSIDE_EACH_OTHER and not is_agent:
            is_in_calendar = len(self.open) > 1 and self.open[1].name == "VCALENDAR"
            self.close_from(2 if is_in_calendar else 1)
        self.close_from(_DEEPEST)
        component = Component(name)
        self.open[-1].children.append(component)
        self.open.append(component)

    def _end(self, name: str) -> None:
        for depth in range(len(self.open) - 1, 0, -1):
            if self.open[depth].name == name:
                if depth < len(self.open) - 1:  # A component inside it is still open.
                    self.open[depth].is_damaged = True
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


def _parse_line(line: bytes, encoding: str | None) -> ContentLine | None:
    found = _LINE.match(line)
    if not found:
        return None
    group, name, written_parameters = found.groups(b"")
    parameters = _parse_parameters(_decode(written_parameters, encoding)) if written_parameters else {}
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
    text = decode_labelled(value, parameters["CHARSET"]).text if "CHARSET" in parameters else _decode(value, encoding)
    if transfer == "QUOTED-PRINTABLE":
        text = _LITERAL_BACKSLASH.sub(r"\\\\", text)
    return ContentLine(upper_name, parameters, text, group.decode().lower())


def _parse_parameters(written: str) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    for name, value in _PARAMETER.findall(written):
        # vCard 2.1 leaves out the names of these two.
        name = name.upper() or ("ENCODING" if value.upper() in _ENCODINGS else "TYPE")
        values.setdefault(name, []).append(value.replace('"', ""))
    return {name: ",".join(each) for name, each in values.items()}


def _decode(data: bytes, encoding: str | None) -> str:
    return data.decode() if data.isascii() else decode_labelled(data, encoding or "").text
