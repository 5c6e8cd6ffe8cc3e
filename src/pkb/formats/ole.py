"""Opening a compound file (MS-CFB): the container of Outlook's `.msg`, and of Office files before 2007.

olefile follows a chain of sectors for as long as a count or a size in the file says, also where the chain is a loop.
So none of them may claim more than the file can hold.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pkb.errors import InvalidInput

SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_HEADER = struct.Struct("<30xH12xI16xI")
_SECTOR_SHIFTS = (9, 12)
_TABLE_SECTORS_IN_HEADER = 109
_SECTORS_PER_TABLE_SECTOR = 32
"""One lists at least 128, but a file may have been cut off."""


class OleFile:
    """Raises ValueError, or any error of olefile, for a damaged file: use it within `damage_refused`."""

    def __init__(self, data: bytes) -> None:
        import olefile

        _check_header(data)
        self._data = data
        self._file = olefile.OleFileIO(io.BytesIO(data))
        self.root: Any = self._file.root
        """olefile's entry for it. An entry has a `size`, and `kids_dict` by their names in lower case."""
        self._check_size(self.root.size)

    @property
    def paths(self) -> list[str]:
        """Of its streams, in lower case."""
        return ["/".join(path).lower() for path in self._file.listdir()]

    @property
    def has_lost_entries(self) -> bool:
        """olefile also notes oddities that lose nothing."""
        return any("out of range" in issue or "more than once" in issue for _, issue in self._file.parsing_issues)

    def read(self, *path: str) -> bytes:
        entry = self.root
        for name in path:
            entry = entry.kids_dict[name.lower()]
        self._check_size(entry.size)
        return bytes(self._file.openstream(path).read())

    def with_stream(self, path: str, stream: bytes) -> bytes:
        """A copy of the file. The stream must keep its length."""
        import olefile

        copy = io.BytesIO(self._data)
        olefile.OleFileIO(copy, write_mode=True).write_stream(path, stream)
        return copy.getvalue()

    def _check_size(self, size: int) -> None:
        if size > len(self._data):
            raise ValueError("A stream is larger than its file.")


@contextmanager
def damage_refused(refusal: InvalidInput) -> Iterator[None]:
    try:
        yield
    except Exception:  # olefile lets errors of any type out of a damaged file.
        raise refusal from None


def _check_header(data: bytes) -> None:
    sector_shift, table_sectors, small_table_sectors = _HEADER.unpack_from(data)
    sectors = len(data) >> sector_shift
    most_table_sectors = _TABLE_SECTORS_IN_HEADER + sectors // _SECTORS_PER_TABLE_SECTOR
    if sector_shift not in _SECTOR_SHIFTS or table_sectors > most_table_sectors or small_table_sectors > sectors:
        raise ValueError("The header claims more sectors than the file has.")
