"""Extracts a file that was dragged into a message's text. Windows wraps it in an OLE object of the class Package."""

import re
from contextlib import suppress

from pkb.errors import InvalidInput
from pkb.formats import ole
from pkb.formats.format import wrong_format_error
from pkb.formats.mail.outlook.mapi import Properties, Tag

STREAM = "\x01ole10native"
_HEAD = re.compile(
    rb"""
    ....\x02\0              # the size of the stream, and a signature
    (?P<label>[^\0]*+)\0
    [^\0]*+\0 ..            # the original path, and two bytes that are not needed
    \x03\0                  # The file is embedded, and not only linked.
    ....(?P<path>[^\0]*+)\0 # a temporary path, after its length
    (?P<size>....)
    """,
    re.VERBOSE | re.DOTALL,
)


def packaged_file(stream: bytes) -> Properties:
    """Returns the name and content of the file in the object's `STREAM`, or nothing for another kind of object."""
    if not (head := _HEAD.match(stream)):
        return Properties()
    size = int.from_bytes(head["size"], "little")
    data = stream[head.end() : head.end() + size]
    if len(data) < size:
        return Properties()
    # The label is the file's name unless it was edited. The path can be in the short form of DOS.
    name = head["label"] if b"." in head["label"] else head["path"].rpartition(b"\\")[2]
    return Properties({Tag.FILENAME: name, Tag.ATTACHMENT_DATA: data})


def packaged_file_in(compound_file: bytes) -> Properties:
    """Like `packaged_file`, for an object that is a whole compound file."""
    with suppress(InvalidInput), ole.raising_on_damage(wrong_format_error()):
        return packaged_file(ole.OleFile(compound_file).read(STREAM))
    return Properties()
