"""Compound files ([MS-CFB]): the container of Office files before 2007, and of all that have a password."""

import re

from pkb.formats.documents.office_formats.errors import damaged, locked, too_old
from pkb.formats.ole import OleFile, raising_on_damage

SIGNATURE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED_STREAMS = {"encryptedpackage", "encryptedsummary", "\tdrmcontent"}
_PROGRAM_OF_OLD_STREAM = {"pp40": "PowerPoint 4", "matost": "Microsoft Works", "starwriterdocument": "StarOffice"}
_PNG_OR_JPEG_SIGNATURE = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff[\xe0\xdb]")


class CompoundFile:
    """An `OleFile` that raises the error for a damaged Office file whenever it cannot be read."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        with raising_on_damage(damaged()):
            self._file = OleFile(data)
            self.paths = self._file.paths

    def read(self, name: str) -> bytes:
        """The bytes of a stream, which are empty if the stream is missing."""
        with raising_on_damage(damaged()):
            return self._file.read(*name.split("/")) if name.lower() in self.paths else b""

    def with_stream(self, name: str, stream: bytes | bytearray) -> bytes:
        """A copy of the file with one stream replaced. The stream must keep its length."""
        if stream == self.read(name):
            return self._data
        with raising_on_damage(damaged()):
            return self._file.with_stream(name, bytes(stream))


def refuse_if_locked_or_old(data: bytes) -> None:
    for name in (path.partition("/")[0] for path in CompoundFile(data).paths):
        if name in _ENCRYPTED_STREAMS:
            raise locked()
        if name in _PROGRAM_OF_OLD_STREAM:
            raise too_old(_PROGRAM_OF_OLD_STREAM[name])


def count_pictures(data: bytes) -> int:
    return len(_PNG_OR_JPEG_SIGNATURE.findall(data))
