"""Decodes and encodes text files, and finds their lines, whatever program saved them."""

import codecs
import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass

from pkb.errors import InvalidInput

_ASCII = bytes(range(128))
_FEW_ACCENTS = 10
_FEW_DIFFERENT_ACCENTS = 6
_MISTAKEN_FOR_WESTERN = ["iso-8859-1", "iso8859-3", "iso8859-4", "iso8859-15", "iso8859-16", "maciceland", "macturkish"]
"""Encodings that chardet must not answer, because it gives them for text that is Windows-1252."""
LINE_END = re.compile(r"\r\n|\r|\n")
logging.getLogger("bs4.dammit").disabled = True  # It warns of every empty file.


@dataclass(frozen=True)
class Decoded:
    """A text, with what is needed to save it again the way it was."""

    text: str
    encoding: str = "utf-8"
    mark: bytes = b""
    """The byte order mark that the file began with, if any."""

    def encode(self, text: str) -> bytes:
        """Encodes a new text with the original's encoding and byte order mark."""
        try:
            return self.mark + text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise InvalidInput(
                f"The note is saved as {self.encoding}, which cannot hold {text[error.start]!r}. "
                "Leave that character out, or save the note as UTF-8 first."
            ) from None

    @property
    def legacy_encoding(self) -> str | None:
        """The encoding, or None if it is a Unicode one."""
        return None if self.encoding.startswith("utf") else self.encoding

    @property
    def line_end(self) -> str:
        """The line ending that is most frequent in the text."""
        crlf = self.text.count("\r\n")
        counts = {"\n": self.text.count("\n") - crlf, "\r\n": crlf, "\r": self.text.count("\r") - crlf}
        return max(counts, key=counts.__getitem__)


def decode(data: bytes, encoding: str | None = None) -> Decoded:
    """Decodes a file, and never fails. `encoding` is the source's setting for files that are not Unicode.

    A file that is declared to be UTF-8, by a byte order mark or by `encoding`, stays so in spite of an invalid byte.
    """
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    if mark or (encoding == "utf-8" and b"\0" not in data):
        return Decoded(data.decode("utf-8-sig", "replace"), "utf-8", mark)
    return decode_as(data, ["utf-8", encoding] if encoding else ["utf-8"])


def decode_as(data: bytes, encodings: list[str]) -> Decoded:
    """Decodes by the byte order mark, else by the first of `encodings` that fits, else by chardet's guess."""
    if encodings[0] == "utf-8" and data.isascii() and b"\0" not in data:
        # Most notes and mail are ASCII. UnicodeDammit would add a twentieth to the time that they take to index.
        return Decoded(data.decode())
    from bs4 import UnicodeDammit

    western = ["cp1252"] if has_few_accents(data) else []
    # The bytes of UTF-16 are valid in almost any encoding, so none of the expected ones may be tried on them.
    is_wide = b"\0" in data or data == codecs.BOM_UTF16_LE
    expected = [] if is_wide else [*encodings, *western]
    found = UnicodeDammit(data, user_encodings=expected, exclude_encodings=_MISTAKEN_FOR_WESTERN)
    mark = data[: len(data) - len(found.markup)]
    return Decoded(found.unicode_markup or "", codecs.lookup(found.original_encoding or "utf-8").name, mark)


def has_few_accents(data: bytes) -> bool:
    """Whether there is too little outside ASCII to guess an encoding from.

    Either such bytes are few, or the same few come again and again, like the `£` of a price list.
    """
    accents = data.translate(None, _ASCII)
    return len(accents) < _FEW_ACCENTS or len(set(accents)) < _FEW_DIFFERENT_ACCENTS


def decode_for_editing(data: bytes, encoding: str | None = None) -> Decoded:
    """Decodes a note for editing. Raises InvalidInput unless the text encodes back to the very same bytes."""
    decoded = decode(data, encoding)
    marked = "\ufeff" + decoded.text if decoded.mark else decoded.text
    if marked.encode(decoded.encoding, "replace") != data:
        raise InvalidInput(
            "The note holds bytes that are not valid in its encoding, and an edit would damage them. "
            "Save it again from an editor first."
        )
    return decoded


def with_line_ends(text: str, line_end: str = "\n") -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\n", line_end)


def line_numbers(text: str, offsets: Iterable[int]) -> dict[int, int]:
    """Returns the `line_number` of each offset, in one pass over the text."""
    line_end = "\n" if "\n" in text else "\r"
    lines, line, counted = {}, 1, 0
    for offset in sorted(offsets):
        line += text.count(line_end, counted, offset)
        lines[offset], counted = line, offset
    return lines


def line_number(text: str, offset: int) -> int:
    """Returns the number, from 1, of the line that holds `offset`."""
    return text.count("\n" if "\n" in text else "\r", 0, offset) + 1


def break_before(text: str, earliest: int, limit: int) -> int:
    """Returns an offset from `earliest` to `limit` at which to cut the text.

    That is the last end of a paragraph, else of a line, else of a word, else `limit`.
    """
    for boundary in ("\n\n", "\n", " "):
        if (at := text.rfind(boundary, earliest, limit)) >= 0:
            return at + len(boundary)
    return limit
