"""A message as a tree of parts.

The standard library's parser reads line by line and compiles a pattern for each boundary. Cutting the bytes
at the boundaries is several times faster, and keeps a forwarded message exactly as it came.
"""

import binascii
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from pkb.formats.mail.headers import from_base64, header_text, parameters

_FIELD = re.compile(rb"([!-9;-~]+)[ \t]*:(.*(?:\n[ \t].*)*)(?:\n|\Z)")
# A line that lost its indentation is passed over, if known headers go on after it.
_STRAY_LINES = re.compile(
    rb"(?:[^\r\n].*\n){1,5}?(?=(?:From|To|Cc|Subject|Date|Message-ID|Received|MIME-Version|Content-[\w-]+):)",
    re.I,
)
_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*(?:>?From (?! *:).*\n)*")
_TYPE = re.compile(rb"[\w.+-]+/[\w.+-]+")


@dataclass(slots=True)
class Part:
    headers: dict[str, list[bytes]]
    head: bytes
    """The headers as they were written, with the blank line after them."""
    body: bytes
    type: str
    parameters: dict[str, tuple[bytes, str]]

    def header(self, name: str) -> bytes:
        return self.headers[name][0] if name in self.headers else b""

    def parameter(self, name: str) -> str:
        return self.parameters.get(name, (b"", ""))[0].decode("latin-1").lower()

    @property
    def filename(self) -> str:
        disposition = parameters(self.header("content-disposition"))
        return header_text(*disposition.get("filename") or self.parameters.get("name") or (b"", ""))

    @property
    def is_detached(self) -> bool:
        """Apple Mail leaves only the headers of a part whose content it keeps elsewhere."""
        return self.header("x-apple-content-length") not in (b"", b"0") and not self.body.strip()

    @property
    def is_cut_off(self) -> bool:
        """Whether this is a multipart whose last part is never closed."""
        if not self.type.startswith("multipart/") or "boundary" not in self.parameters:
            return False
        delimiter = b"--" + self.parameters["boundary"][0]
        if self.body.rfind(delimiter + b"-") >= 0:
            return False
        _, found, last = self.body.rpartition(delimiter)
        return bool(found and last.strip())

    def content(self) -> bytes:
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

    def children(self) -> list["Part"]:
        """Empty unless this is a multipart whose boundary occurs."""
        if not self.type.startswith("multipart/") or "boundary" not in self.parameters:
            return []
        delimiter = b"\n--" + self.parameters["boundary"][0]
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
def parse_message(data: bytes) -> Part:
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    preamble = _PREAMBLE.match(data)
    return _parse(data, preamble.end() if preamble else 0, "text/plain")


def _parse(data: bytes, start: int, default_type: str) -> Part:
    headers: dict[str, list[bytes]] = {}
    position = start
    while True:
        if found := _FIELD.match(data, position):
            headers.setdefault(found[1].decode().lower(), []).append(found[2].translate(None, b"\r\n").strip())
        elif not headers or not (found := _STRAY_LINES.match(data, position)):
            break
        position = found.end()
    if data.startswith((b"\n", b"\r\n"), position):
        position = data.index(b"\n", position) + 1
    content_type = headers.get("content-type", [b""])[0]
    named = _TYPE.match(content_type)
    kind = named[0].decode().lower() if named else default_type
    return Part(headers, data[start:position], data[position:], kind, parameters(content_type))
