"""Parses a message into its tree of MIME parts.

The standard library's parser reads line by line and compiles a pattern for each boundary. Cutting the bytes at the
boundaries is several times faster, and keeps a forwarded message exactly as it came.
"""

import binascii
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from pkb.formats.mail.headers import Parameter, from_base64, header_text, parameters

_FIELD = re.compile(rb"(?P<name>[!-9;-~]+)[ \t]*:(?P<value>.*(?:\n[ \t].*)*)(?:\n|\Z)")
"""One header field, with its folded lines."""
# Up to five folded lines that have lost their indentation. They are skipped if a known header follows them.
_STRAY_LINES = re.compile(
    rb"(?:[^\r\n].*\n){1,5}?(?=(?:From|To|Cc|Subject|Date|Message-ID|Received|MIME-Version|Content-[\w-]+):)",
    re.I,
)
_BEFORE_HEADERS = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*(?:>?From (?! *:).*\n)*")
"""What may stand before the headers: a byte order mark, blank lines, and the From_ lines of an mbox."""
_TYPE = re.compile(rb"[\w.+-]+/[\w.+-]+")
_NO_PARAMETER = Parameter()


@dataclass(slots=True)
class MimePart:
    """A message, or one of its MIME parts. Nothing in it is decoded until it is asked for."""

    headers: dict[str, list[bytes]]
    """The unfolded values of each header field, by its name in lower case."""
    head: bytes
    """The headers as they were written, with the blank line after them."""
    body: bytes
    type: str
    """The media type in lower case, such as `text/plain`."""
    parameters: dict[str, Parameter]
    """The parameters of `Content-Type`."""

    def header(self, name: str) -> bytes:
        return self.headers[name][0] if name in self.headers else b""

    def parameter(self, name: str) -> str:
        return self.parameters.get(name, _NO_PARAMETER).value.decode("latin-1").lower()

    @property
    def boundary(self) -> bytes:
        return self.parameters["boundary"].value

    @property
    def filename(self) -> str:
        disposition = parameters(self.header("content-disposition"))
        name = disposition.get("filename") or self.parameters.get("name") or _NO_PARAMETER
        return header_text(name.value, name.charset)

    @property
    def is_detached(self) -> bool:
        """Whether Apple Mail has left only the headers, and keeps the content in another file."""
        return self.header("x-apple-content-length") not in (b"", b"0") and not self.body.strip()

    @property
    def is_cut_off(self) -> bool:
        """Whether this is a multipart whose last part is never closed."""
        if not self.type.startswith("multipart/") or "boundary" not in self.parameters:
            return False
        delimiter = b"--" + self.boundary
        if self.body.rfind(delimiter + b"-") >= 0:
            return False
        _, found, last = self.body.rpartition(delimiter)
        return bool(found and last.strip())

    def content(self) -> bytes:
        """Returns the body with its `Content-Transfer-Encoding` undone."""
        encoding = self.header("content-transfer-encoding").lower()
        if b"base64" in encoding:
            return from_base64(self.body)
        if b"quoted" in encoding:
            return binascii.a2b_qp(self.body)
        if b"uue" in encoding:
            with suppress(binascii.Error):
                lines = self.body.partition(b"begin ")[2].rpartition(b"\nend")[0].splitlines()[1:]
                return b"".join(map(binascii.a2b_uu, filter(None, lines)))
        return self.body

    def children(self) -> list["MimePart"]:
        """Returns the parts of a multipart. Any other part has none, and nor has one whose boundary never occurs."""
        if not self.type.startswith("multipart/") or "boundary" not in self.parameters:
            return []
        delimiter = b"\n--" + self.boundary
        sections: list[list[bytes]] = []
        for piece in (b"\n" + self.body).split(delimiter)[1:]:
            rest_of_line, _, content = piece.partition(b"\n")
            if rest_of_line.strip() == b"--":
                break
            if not rest_of_line.strip():
                sections.append([content])
            elif sections:  # a longer boundary that begins the same way
                sections[-1].append(piece)
        default = "message/rfc822" if self.type == "multipart/digest" else "text/plain"
        return [_parse(delimiter.join(pieces).removesuffix(b"\r"), 0, default) for pieces in sections]


@lru_cache(maxsize=1)  # A file is parsed to be recognised, and at once again to be read.
def parse_message(data: bytes) -> MimePart:
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    preamble = _BEFORE_HEADERS.match(data)
    return _parse(data, preamble.end() if preamble else 0, "text/plain")


def _parse(data: bytes, start: int, default_type: str) -> MimePart:
    headers: dict[str, list[bytes]] = {}
    position = start
    while True:
        if found := _FIELD.match(data, position):
            name, value = found.groups()
            headers.setdefault(name.decode().lower(), []).append(value.translate(None, b"\r\n").strip())
        elif not headers or not (found := _STRAY_LINES.match(data, position)):
            break
        position = found.end()
    if data.startswith((b"\n", b"\r\n"), position):
        position = data.index(b"\n", position) + 1
    content_type = headers.get("content-type", [b""])[0]
    named = _TYPE.match(content_type)
    media_type = named[0].decode().lower() if named else default_type
    return MimePart(headers, data[start:position], data[position:], media_type, parameters(content_type))
