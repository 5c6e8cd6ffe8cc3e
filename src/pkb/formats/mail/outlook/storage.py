"""Reads the properties in a `.msg` file (MS-OXMSG).

That is a compound file. Each storage in it has one stream with all fixed-length properties, and a stream for each
variable-length one.
"""

import re
import struct
from typing import Any

from pkb.formats import ole
from pkb.formats.format import wrong_format_error
from pkb.formats.mail.outlook import package
from pkb.formats.mail.outlook.mapi import MAX_NESTING, MapiAttachment, MapiMessage, Properties, Tag, Type, value_of

SIGNATURE = ole.SIGNATURE
_PROPERTY_STREAM = "__properties_version1.0"
_ATTACHED_OBJECT = "__substg1.0_3701000d"
_VALUE_STREAM = re.compile(r"__substg1\.0_(?P<tag>[0-9a-f]{4})(?P<type>001e|001f|0102)")
_FIXED_LENGTH_ENTRY = struct.Struct("<HH4x8s")
"""A property's type, its tag, flags that are skipped, and its value."""
_WANTED = frozenset(Tag)
# The size of the property stream's header: in the message, in an attached one, and in a recipient or an attachment.
_TOP_HEADER_BYTES, _ATTACHED_HEADER_BYTES, _ROW_HEADER_BYTES = 32, 24, 8


def parse_msg(data: bytes) -> MapiMessage:
    with ole.raising_on_damage(wrong_format_error()):
        return _Reader(data).message()


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._file = ole.OleFile(data)
        self._unread_bytes = len(data)
        self._is_damaged = False

    def message(self) -> MapiMessage:
        if _PROPERTY_STREAM not in self._file.root.kids_dict:
            raise wrong_format_error()
        item = self._item(self._file.root, [], _TOP_HEADER_BYTES)
        item.is_damaged = self._is_damaged or self._file.has_lost_entries
        return item

    def _item(self, storage: Any, path: list[str], header_bytes: int) -> MapiMessage:
        item = MapiMessage(self._properties(storage, path, header_bytes))
        for name, child in sorted(storage.kids_dict.items()):
            if name.startswith("__recip_"):
                item.recipients.append(self._properties(child, [*path, name], _ROW_HEADER_BYTES))
            elif name.startswith("__attach_"):
                item.attachments.append(self._attachment(child, [*path, name]))
        return item

    def _attachment(self, storage: Any, path: list[str]) -> MapiAttachment:
        attachment = MapiAttachment(self._properties(storage, path, _ROW_HEADER_BYTES))
        if not (inner := storage.kids_dict.get(_ATTACHED_OBJECT)):
            return attachment
        path = [*path, _ATTACHED_OBJECT]
        nesting = len(path) // 2  # Each attached message lies two storages deeper.
        if _PROPERTY_STREAM in inner.kids_dict and nesting <= MAX_NESTING:
            attachment.message = self._item(inner, path, _ATTACHED_HEADER_BYTES)
        elif entry := inner.kids_dict.get(package.STREAM):
            stream = self._stream([*path, package.STREAM], entry.size)
            attachment.properties.update(package.packaged_file(stream or b""))
        return attachment

    def _properties(self, storage: Any, path: list[str], header_bytes: int) -> Properties:
        properties = Properties()
        for name, entry in storage.kids_dict.items():
            if name == _PROPERTY_STREAM:
                stream = self._stream([*path, name], entry.size) or b""
                properties.update(_fixed_length_values(stream[header_bytes:]))
            elif found := _VALUE_STREAM.fullmatch(name):
                tag = int(found["tag"], 16)
                data = self._stream([*path, name], entry.size) if tag in _WANTED else None
                if data is not None:
                    properties[tag] = value_of(int(found["type"], 16), data)
        return properties

    def _stream(self, path: list[str], size: int) -> bytes | None:
        """Returns a stream's bytes, or None if it is not whole. All streams together cannot be larger than the file."""
        if size <= self._unread_bytes:
            self._unread_bytes -= size
            data = self._file.read(*path)
            if len(data) == size:
                return data
        self._is_damaged = True
        return None


def _fixed_length_values(table: bytes) -> dict[int, int | str | bytes]:
    rows = _FIXED_LENGTH_ENTRY.iter_unpack(table[: len(table) - len(table) % _FIXED_LENGTH_ENTRY.size])
    return {tag: value_of(kind, data) for kind, tag, data in rows if kind in (Type.INTEGER, Type.TIME)}
