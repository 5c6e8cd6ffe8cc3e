"""Reads a JSON array one object at a time, since it may be too large for memory or cut off."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from pkb.errors import InvalidInput
from pkb.formats.documents.json_objects import JsonObject
from pkb.formats.format import RawFile
from pkb.formats.text import decode

_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*+(?:(?:\{\s*+"conversations"\s*+:\s*+)?(\[)\s*+)?')
_UP_TO_BRACE = re.compile(rb'(?:[^"{}]++|"[^"\\]*+(?:\\.[^"\\]*+)*+")*+[{}]', re.S)
_SEPARATOR = re.compile(rb"\s*+,")
_END = re.compile(rb"\s*+\]")
EXPORT_AGAIN = "Unpack or download the export again."


class Element(NamedTuple):
    value: JsonObject
    source: str
    """The object's JSON, as it is written."""
    rest: str
    """What follows the object: a comma, or the end of the array and all after that. Anything else is damage."""
    legacy_encoding: str | None


def begins_array_of_objects(head: bytes) -> bool:
    opening = _OPENING.match(head)
    return bool(opening and opening[1] and head.startswith(b"{", opening.end()))


def split(data: bytes) -> Iterator[tuple[int, int]]:
    """The start and end of each object, with its comma.

    The first also has the start of the array, and the last everything that is left. Braces are counted and nothing is
    parsed, so a bad value costs only its own object.
    """
    start = depth = 0
    position = _start_of_object(data)
    while brace := _UP_TO_BRACE.match(data, position):
        position = brace.end()
        depth += 1 if data[position - 1] == ord("{") else -1
        if depth == 0 and (separator := _SEPARATOR.match(data, position)):
            yield start, separator.end()
            start = separator.end()
        elif depth == 0 and _END.match(data, position):
            break
    yield start, len(data)


def read_element(file: RawFile) -> Element:
    """Parses one of the objects that `split` finds."""
    decoded = decode(file.data[_start_of_object(file.data) :], file.encoding)
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(decoded.text)
    except (ValueError, RecursionError):
        raise InvalidInput(f"The export is cut off or damaged there, so more may be missing. {EXPORT_AGAIN}") from None
    return Element(JsonObject(value), decoded.text[:end], decoded.text[end:].strip(), decoded.legacy_encoding)


def unwrap(file: RawFile) -> bytes:
    """An array that holds only this object, and so is a valid export itself."""
    return f"[{read_element(file).source}]".encode()


def _start_of_object(data: bytes) -> int:
    opening = _OPENING.match(data)
    assert opening
    return opening.end()
