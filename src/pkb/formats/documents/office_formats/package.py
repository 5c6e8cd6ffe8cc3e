"""The ZIP container of Office Open XML, OpenDocument and EPUB files, whose parts can be replaced in memory."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable

from pkb.formats.documents.office_formats.errors import damaged, locked, too_large
from pkb.formats.documents.office_formats.prepared import DAMAGED_PARTS, Prepared
from pkb.formats.text import Decoded, decode

_MAX_PART_BYTES = 128 * 2**20
_MAX_TOTAL_BYTES = 512 * 2**20
_MEDIA = re.compile(r"\.(png|jpe?g|gif|bmp|tiff?|[ew]mf|wdp|mp[34]|m4[av]|mov|wav|wmv|avi|[ot]tf|odttf|woff2?)$", re.I)
_IS_ENCRYPTED = 0x1  # In the flags of a ZIP entry.
_TAIL_CHARACTERS = 99
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError, NotImplementedError)


class Package:
    def __init__(self, data: bytes) -> None:
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(data))
        except _ZIP_ERRORS:
            raise damaged() from None
        self._parts = {part.filename: part for part in self._archive.infolist() if part.filename}
        self._replaced: dict[str, bytes] = {}
        self._bytes_left = _MAX_TOTAL_BYTES
        self._unpacked: dict[str, bytes] = {}
        self._texts: dict[str, Decoded] = {}
        self._is_damaged = False

    def names(self, pattern: str) -> list[str]:
        """The names of the parts whose paths end in the pattern, with `part2` before `part10`."""
        matches = re.compile(f"(?:^|/)(?:{pattern})$", re.I).search
        return sorted(filter(matches, self._parts), key=lambda name: (len(name), name))

    def read(self, name: str) -> bytes:
        """The bytes of a part, which are empty if it is missing or damaged."""
        if name not in self._unpacked and name in self._parts:
            self._unpacked[name] = self._unpack(self._parts[name])
        return self._replaced.get(name, self._unpacked.get(name, b""))

    def text(self, name: str) -> str:
        return self._decoded(name).text

    def texts(self, pattern: str) -> list[str]:
        return [self.text(name) for name in self.names(pattern)]

    def replace(self, name: str, data: bytes) -> None:
        if data != self.read(name):
            self._replaced[name] = data

    def rewrite(self, pattern: str, change: Callable[[str], str]) -> None:
        """Passes the text of each matching part through `change`. The part keeps its encoding."""
        for name in self.names(pattern):
            old = self._decoded(name)
            new = change(old.text)
            if new != old.text:
                self._replaced[name] = old.mark + new.encode(old.encoding, "xmlcharrefreplace")
                self._texts[name] = Decoded(new, old.encoding, old.mark)

    def finish(self, prepared: Prepared) -> Prepared:
        """Gives `prepared` the patched package, and notes any damaged parts there."""
        if self._replaced:
            prepared.data = self._pack()
        if self._is_damaged:
            prepared.left_out.append(DAMAGED_PARTS)
        return prepared

    def _decoded(self, name: str) -> Decoded:
        if name not in self._texts:
            self._texts[name] = decoded = decode(self.read(name))
            tail = decoded.text[-_TAIL_CHARACTERS:].rstrip()
            if name.endswith(".xml") and tail and not tail.endswith(">"):  # The part is cut off.
                self._is_damaged = True
        return self._texts[name]

    def _pack(self) -> bytes:
        """A new ZIP file with the replaced parts.

        Pictures, recordings and fonts are emptied, since they have no text.
        """
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as copy:
            for name in self._parts:
                copy.writestr(name, b"" if _MEDIA.search(name) else self.read(name))
        return packed.getvalue()

    def _unpack(self, part: zipfile.ZipInfo) -> bytes:
        if part.flag_bits & _IS_ENCRYPTED:
            raise locked()
        self._bytes_left -= part.file_size
        if part.file_size > _MAX_PART_BYTES or self._bytes_left < 0:
            raise too_large("unpacked size")
        try:
            with self._archive.open(part) as stream:
                return stream.read(part.file_size)
        except _ZIP_ERRORS:
            self._is_damaged = True
            return b""
