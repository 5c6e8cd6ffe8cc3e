"""Bytes to text and back again, whatever program saved them."""

import codecs
import re
from dataclasses import dataclass

from pkb.errors import InvalidInput

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# What another alphabet looks like when it is misread as Western: long runs, or symbols inside a word.
_NOT_WESTERN = re.compile(r"[\xc0-\xff]{4}|[a-z][£¥±³¶¹¼¾¿][a-z]|[\xa1-\xbf][\xc0-\xff][\xa1-\xff]")
LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        """`text`, saved the way that the original was."""
        try:
            return self.mark + text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise InvalidInput(
                f"The note is saved as {self.encoding}, which cannot hold {text[error.start]!r}. "
                "Leave that character out, or save the note as UTF-8 first."
            ) from None

    @property
    def legacy_encoding(self) -> str | None:
        """None for Unicode."""
        return None if self.encoding.startswith("utf") else self.encoding

    @property
    def line_end(self) -> str:
        """The most frequent one."""
        crlf = self.text.count("\r\n")
        counts = {"\n": self.text.count("\n") - crlf, "\r\n": crlf, "\r": self.text.count("\r") - crlf}
        return max(counts, key=counts.__getitem__)


def decode(data: bytes, encoding: str | None = None) -> Decoded:
    """Never fails: a byte that fits no encoding becomes U+FFFD."""
    for mark, marked in _MARKS:
        if data.startswith(mark):
            return Decoded(data[len(mark) :].decode(marked, "replace"), marked, mark)
    if wide := _unmarked_utf16(data[:4096]):
        return Decoded(data.decode(wide, "replace"), wide)
    try:
        return Decoded(data.decode())
    except UnicodeDecodeError:
        encoding = encoding or _legacy_encoding(data)
        return Decoded(data.decode(encoding, "replace"), encoding)


def decode_exactly(data: bytes) -> Decoded:
    """For editing: the text must encode back to the very same bytes."""
    decoded = decode(data)
    if decoded.mark + decoded.text.encode(decoded.encoding, "replace") != data:
        raise InvalidInput(
            f"The note holds bytes that are not valid {decoded.encoding}, and an edit would damage them. "
            "Save it again from an editor first."
        )
    return decoded


def with_line_ends(text: str, line_end: str = "\n") -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\n", line_end)


def line_number(text: str, offset: int) -> int:
    return text.count("\n" if "\n" in text else "\r", 0, offset) + 1


def _unmarked_utf16(head: bytes) -> str | None:
    if b"\0" not in head:
        return None
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) < len(head) / 20 or min(even, odd) > max(even, odd) / 4:
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _legacy_encoding(data: bytes) -> str:
    as_utf8 = data.decode(errors="replace")
    broken = as_utf8.count("\ufffd")
    if len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) >= 2 * broken:
        return "utf-8"
    # Statistical detection needs more accents than a short note has, so Western text is recognised first.
    western = data.decode("cp1252", "replace")
    if "\ufffd" not in western and not _NOT_WESTERN.search(western):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(data).best()
    return best.encoding if best else "latin-1"
