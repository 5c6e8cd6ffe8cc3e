"""WordArt in the binary formats, such as the watermark DRAFT. Its text is a property of a shape, in [MS-ODRAW]."""

import re
import struct
from collections.abc import Iterator

from pkb.formats.documents.preparing.compound import number_at

_PROPERTIES = re.compile(b"\x0b\xf0")
"""The type of their record, which follows its version and their count."""
_VERSION = 3
_PROPERTY = struct.Struct("<HI")
_ID = 0x3FFF
_HAS_DATA = 0x8000
_TEXT = 0xC0


def word_art(drawings: bytes) -> list[str]:
    texts: list[str] = []
    end = 2
    while found := _PROPERTIES.search(drawings, end, len(drawings) - 4):
        count, version = divmod(number_at(drawings, found.start() - 2, 2), 16)
        start, size = found.end() + 4, number_at(drawings, found.end(), 4)
        end = found.end()
        if version == _VERSION and count * _PROPERTY.size <= size <= len(drawings) - start:
            end = start + size
            texts += _texts(drawings[start:end], count)
    return list(dict.fromkeys(texts))


def _texts(properties: bytes, count: int) -> Iterator[str]:
    """Data that is longer than a number follows the list, in the same order."""
    at = count * _PROPERTY.size
    for code, size in _PROPERTY.iter_unpack(properties[:at]):
        if code & _HAS_DATA:
            if code & _ID == _TEXT:
                yield properties[at : at + size].decode("utf-16-le", "replace").partition("\0")[0]
            at += size
