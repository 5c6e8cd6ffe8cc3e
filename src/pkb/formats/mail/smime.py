"""Unpacks an `smime.p7m` that is signed but not encrypted (RFC 5652). The signature is not checked."""

from typing import NamedTuple

_SIGNED_DATA_OID = bytes.fromhex("06092a864886f70d010702")
_CONSTRUCTED = 0x20
_OCTET_STRING = 0x04
_INDEFINITE_LENGTH = 0x80
"""A larger first byte says, by how much larger it is, how many bytes hold the length."""
_END_OF_CONTENTS = b"\0\0"
_MAX_DEPTH = 20
_PATH_TO_CONTENT = (1, 0, 2, 1, 0)
"""The child to take at each level: content, SignedData, encapContentInfo, eContent, and the string in that."""


class _BerElement(NamedTuple):
    """An element of ASN.1's BER, with the span of its content. `end` is None if its length is indefinite."""

    tag: int
    start: int
    end: int | None


def is_signed(data: bytes) -> bool:
    return _SIGNED_DATA_OID in data[:32]


def signed_content(data: bytes) -> bytes | None:
    """Returns the MIME content that was signed, or None if the data is damaged or is a signature alone."""
    try:
        element = _element(data, 0)
        for index in _PATH_TO_CONTENT:
            position = element.start
            for _ in range(index):
                position = _collect_strings(data, _element(data, position), [], 0)
            if element.end is not None and position >= element.end:
                return None
            element = _element(data, position)
        strings: list[bytes] = []
        _collect_strings(data, element, strings, 0)
    except ValueError:
        return None
    return b"".join(strings) or None


def _element(data: bytes, position: int) -> _BerElement:
    tag, length = data[position : position + 2]
    start = position + 2
    if length == _INDEFINITE_LENGTH:
        return _BerElement(tag, start, None)
    if length > _INDEFINITE_LENGTH:
        digits = length - _INDEFINITE_LENGTH
        length = int.from_bytes(data[start : start + digits])
        start += digits
    if start + length > len(data):
        raise ValueError("cut off")
    return _BerElement(tag, start, start + length)


def _collect_strings(data: bytes, element: _BerElement, strings: list[bytes], depth: int) -> int:
    """Adds the octet strings in `element` to `strings`, and returns the offset at which the element ends."""
    if element.end is not None and not element.tag & _CONSTRUCTED:
        if element.tag == _OCTET_STRING:
            strings.append(data[element.start : element.end])
        return element.end
    if depth > _MAX_DEPTH:
        raise ValueError("nested too deeply")
    position = element.start
    while position != element.end:
        if element.end is None and data.startswith(_END_OF_CONTENTS, position):
            return position + len(_END_OF_CONTENTS)
        position = _collect_strings(data, _element(data, position), strings, depth + 1)
    return position
