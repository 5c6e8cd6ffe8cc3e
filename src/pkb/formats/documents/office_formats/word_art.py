"""Reads WordArt, such as the watermark DRAFT, in the binary formats.

Its text is a property of a shape. [MS-ODRAW] keeps those properties in an OfficeArtFOPT record.
"""

import re
import struct
from collections.abc import Iterator

from pkb.formats.documents.office_formats.integers import uint_at

# An OfficeArtRecordHeader has recVer (4 bits), recInstance (12 bits), recType (2 bytes) and recLen (4 bytes).
_FOPT_TYPE = re.compile(b"\x0b\xf0")
_FOPT_VERSION = 3
_BYTES_BEFORE_TYPE = 2
_LENGTH_BYTES = 4

_PROPERTY = struct.Struct("<HI")
"""An OfficeArtFOPTE: the property's id with two flags, and its value."""
_ID_MASK = 0x3FFF
_IS_COMPLEX = 0x8000
_GTEXT_UNICODE = 0xC0


def word_art_texts(drawings: bytes) -> list[str]:
    """Each different text of WordArt. The records are found by searching for their type."""
    texts: list[str] = []
    searched = _BYTES_BEFORE_TYPE
    while found := _FOPT_TYPE.search(drawings, searched, len(drawings) - _LENGTH_BYTES):
        instance_and_version = uint_at(drawings, found.start() - _BYTES_BEFORE_TYPE, _BYTES_BEFORE_TYPE)
        property_count, version = instance_and_version >> 4, instance_and_version & 0xF
        size = uint_at(drawings, found.end(), _LENGTH_BYTES)
        start = found.end() + _LENGTH_BYTES
        searched = found.end()
        if version == _FOPT_VERSION and property_count * _PROPERTY.size <= size <= len(drawings) - start:
            searched = start + size
            texts += _texts(drawings[start : start + size], property_count)
    return list(dict.fromkeys(texts))


def _texts(properties: bytes, count: int) -> Iterator[str]:
    """The WordArt in one record. A complex property's value is the size of its data, which follows the whole list."""
    at = count * _PROPERTY.size
    for id_and_flags, size in _PROPERTY.iter_unpack(properties[:at]):
        if id_and_flags & _IS_COMPLEX:
            if id_and_flags & _ID_MASK == _GTEXT_UNICODE:
                yield properties[at : at + size].decode("utf-16-le", "replace").partition("\0")[0]
            at += size
