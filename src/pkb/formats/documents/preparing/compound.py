"""The container of Office files before 2007, and of all that have a password."""

import re

from pkb.formats.documents.refusals import damaged, locked, too_old
from pkb.formats.ole import OleFile, damage_refused

SIGNATURE = b"\xd0\xcf\x11\xe0"
_LOCKED = {"encryptedpackage", "encryptedsummary", "\tdrmcontent"}
_OLD = {"pp40": "PowerPoint 4", "matost": "Microsoft Works", "starwriterdocument": "StarOffice"}
_PICTURE = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff[\xe0\xdb]")


class CompoundFile:
    def __init__(self, data: bytes) -> None:
        self._data = data
        with damage_refused(damaged()):
            self._file = OleFile(data)
            self.paths = self._file.paths

    def read(self, name: str) -> bytes:
        """Empty for a stream that is missing."""
        with damage_refused(damaged()):
            return self._file.read(*name.split("/")) if name.lower() in self.paths else b""

    def with_stream(self, name: str, stream: bytes | bytearray) -> bytes:
        """A copy of the file. The stream must keep its length."""
        if stream == self.read(name):
            return self._data
        with damage_refused(damaged()):
            return self._file.with_stream(name, bytes(stream))


def refuse_if_locked_or_old(data: bytes) -> None:
    for name in (path.partition("/")[0] for path in CompoundFile(data).paths):
        if name in _LOCKED:
            raise locked()
        if name in _OLD:
            raise too_old(_OLD[name])


def count_pictures(data: bytes) -> int:
    return len(_PICTURE.findall(data))


def number_at(data: bytes | bytearray | memoryview, at: int, size: int) -> int:
    if at + size > len(data):
        raise IndexError(at)
    return int.from_bytes(data[at : at + size], "little")
