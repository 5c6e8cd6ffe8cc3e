"""What an `smime.p7m` holds, if it is only signed (RFC 5652). The signature is not checked."""

from typing import NamedTuple

_SIGNED_DATA = bytes.fromhex("06092a864886f70d010702")
_CONSTRUCTED = 0x20
_OCTET_STRING = 0x04
_MAX_DEPTH = 20
_PATH_TO_CONTENT = (1, 0, 2, 1, 0)
"""ContentInfo's content, its SignedData, that one's encapContentInfo, its eContent, and the string in that."""


class _Element(NamedTuple):
    """Of BER, in which the length of an element may be left open until two zero bytes end it."""

    tag: int
    start: int
    end: int | None


def is_signed(data: bytes) -> bool:
    return _SIGNED_DATA in data[:32]


def signed_content(data: bytes) -> bytes | None:
    """None if it is damaged, or is a signature alone."""
    try:
        element = _element(data, 0)
        for index in _PATH_TO_CONTENT:
            position = element.start
            for _ in range(index):
                position = _read(data, _element(data, position), [], 0)
            if element.end is not None and position >= element.end:
                return None
            element = _element(data, position)
        strings: list[bytes] = []
        _read(data, element, strings, 0)
    except ValueError:
        return None
    return b"".join(strings) or None


def _element(data: bytes, position: int) -> _Element:
    tag, length = data[position : position + 2]
    start = position + 2
    if length == 0x80:
        return _Element(tag, start, None)
    if length > 0x80:
        digits = length - 0x80
        length = int.from_bytes(data[start : start + digits])
        start += digits
    if start + length > len(data):
        raise ValueError("cut off")
    return _Element(tag, start, start + length)


def _read(data: bytes, element: _Element, strings: list[bytes], depth: int) -> int:
    """Adds the strings in `element` to `strings`, and gives its end."""
    if element.end is not None and not element.tag & _CONSTRUCTED:
        if element.tag == _OCTET_STRING:
            strings.append(data[element.start : element.end])
        return element.end
    if depth > _MAX_DEPTH:
        raise ValueError("nested too deeply")
    position = element.start
    while position != element.end:
        if element.end is None and data.startswith(b"\0\0", position):
            return position + 2
        position = _read(data, _element(data, position), strings, depth + 1)
    return position
