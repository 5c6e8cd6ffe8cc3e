"""Opens a compound file (MS-CFB): the container of Outlook's `.msg`, and of Office files before 2007.

olefile follows a chain of sectors for as long as a count or a size in the file says, even if the chain is a loop. So
this wrapper refuses any count or size that is larger than the file can hold.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pkb.errors import InvalidInput

SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_HEADER = struct.Struct("<30xH12xI16xI")
"""Three fields of the header: the sector size as a power of two, and the numbers of FAT and of mini FAT sectors."""
_SECTOR_SHIFTS = (9, 12)
_FAT_SECTORS_IN_HEADER = 109
_SECTORS_PER_FAT_SECTOR = 32
"""A FAT sector lists at least 128 sectors. The lower figure allows for a file that was cut off."""


class OleFile:
    """An open compound file. Use it within `raising_on_damage`, since damage raises ValueError or any other error."""

    def __init__(self, data: bytes) -> None:
        import olefile

        _check_header(data)
        self._data = data
        self._file = olefile.OleFileIO(io.BytesIO(data))
        self.root: Any = self._file.root
        """olefile's root entry. An entry has a `size`, and its children in `kids_dict` by their lower-case names."""
        self._check_size(self.root.size)

    @property
    def paths(self) -> list[str]:
        """The paths of all streams, in lower case."""
        return ["/".join(path).lower() for path in self._file.listdir()]

    @property
    def has_lost_entries(self) -> bool:
        """Whether olefile had to skip directory entries. Its other parsing issues lose nothing."""
        return any("out of range" in issue or "more than once" in issue for _, issue in self._file.parsing_issues)

    def read(self, *path: str) -> bytes:
        entry = self.root
        for name in path:
            entry = entry.kids_dict[name.lower()]
        self._check_size(entry.size)
        return bytes(self._file.openstream(path).read())

    def with_stream(self, path: str, stream: bytes) -> bytes:
        """Returns a copy of the file with one stream replaced. The new stream must be as long as the old."""
        import olefile

        copy = io.BytesIO(self._data)
        olefile.OleFileIO(copy, write_mode=True).write_stream(path, stream)
        return copy.getvalue()

    def _check_size(self, size: int) -> None:
        if size > len(self._data):
            raise ValueError("A stream is larger than its file.")


@contextmanager
def raising_on_damage(refusal: InvalidInput) -> Iterator[None]:
    """Raises `refusal` in place of any exception in the block."""
    try:
        yield
    except Exception:  # olefile lets errors of any type out of a damaged file.
        raise refusal from None


def _check_header(data: bytes) -> None:
    sector_shift, fat_sectors, mini_fat_sectors = _HEADER.unpack_from(data)
    sectors = len(data) >> sector_shift
    max_fat_sectors = _FAT_SECTORS_IN_HEADER + sectors // _SECTORS_PER_FAT_SECTOR
    if sector_shift not in _SECTOR_SHIFTS or fat_sectors > max_fat_sectors or mini_fat_sectors > sectors:
        raise ValueError("The header claims more sectors than the file has.")
