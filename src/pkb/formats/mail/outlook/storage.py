"""The properties in a `.msg` file (MS-OXMSG), which is a compound file with a stream for each long one."""

import re
import struct
from typing import Any

from pkb.formats import ole
from pkb.formats.format import misnamed
from pkb.formats.mail.outlook import package
from pkb.formats.mail.outlook.mapi import MAX_NESTING, Attachment, Item, Properties, Tag, Type, value_of

SIGNATURE = ole.SIGNATURE
_SHORT_VALUES = "__properties_version1.0"
_ATTACHED_OBJECT = "__substg1.0_3701000d"
_LONG_VALUE = re.compile(r"__substg1\.0_([0-9a-f]{4})(001e|001f|0102)")
_SHORT_VALUE = struct.Struct("<HH4x8s")
_WANTED = frozenset(Tag)
# What stands before the short values.
_TOP_HEADER_BYTES, _ATTACHED_HEADER_BYTES, _ROW_HEADER_BYTES = 32, 24, 8


def parse_msg(data: bytes) -> Item:
    with ole.damage_refused(misnamed()):
        return _Reader(data).message()


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._file = ole.OleFile(data)
        self._unread_bytes = len(data)
        self._is_damaged = False

    def message(self) -> Item:
        if _SHORT_VALUES not in self._file.root.kids_dict:
            raise misnamed()
        item = self._item(self._file.root, [], _TOP_HEADER_BYTES)
        item.is_damaged = self._is_damaged or self._file.has_lost_entries
        return item

    def _item(self, storage: Any, path: list[str], header_bytes: int) -> Item:
        item = Item(self._properties(storage, path, header_bytes))
        for name, child in sorted(storage.kids_dict.items()):
            if name.startswith("__recip_"):
                item.recipients.append(self._properties(child, [*path, name], _ROW_HEADER_BYTES))
            elif name.startswith("__attach_"):
                item.attachments.append(self._attachment(child, [*path, name]))
        return item

    def _attachment(self, storage: Any, path: list[str]) -> Attachment:
        attachment = Attachment(self._properties(storage, path, _ROW_HEADER_BYTES))
        if not (inner := storage.kids_dict.get(_ATTACHED_OBJECT)):
            return attachment
        path = [*path, _ATTACHED_OBJECT]
        if _SHORT_VALUES in inner.kids_dict and len(path) <= 2 * MAX_NESTING:
            attachment.message = self._item(inner, path, _ATTACHED_HEADER_BYTES)
        elif entry := inner.kids_dict.get(package.STREAM):
            stream = self._stream([*path, package.STREAM], entry.size)
            attachment.properties.update(package.packaged_file(stream or b""))
        return attachment

    def _properties(self, storage: Any, path: list[str], header_bytes: int) -> Properties:
        properties = Properties()
        for name, entry in storage.kids_dict.items():
            if name == _SHORT_VALUES:
                properties.update(_short_values((self._stream([*path, name], entry.size) or b"")[header_bytes:]))
            elif (found := _LONG_VALUE.fullmatch(name)) and (tag := int(found[1], 16)) in _WANTED:
                data = self._stream([*path, name], entry.size)
                if data is not None:
                    properties[tag] = value_of(int(found[2], 16), data)
        return properties

    def _stream(self, path: list[str], size: int) -> bytes | None:
        """None unless it is whole. Together, the streams cannot be larger than their file."""
        if size <= self._unread_bytes:
            self._unread_bytes -= size
            data = self._file.read(*path)
            if len(data) == size:
                return data
        self._is_damaged = True
        return None


def _short_values(table: bytes) -> dict[int, int | str | bytes]:
    rows = _SHORT_VALUE.iter_unpack(table[: len(table) - len(table) % _SHORT_VALUE.size])
    return {tag: value_of(kind, data) for kind, tag, data in rows if kind in (Type.INTEGER, Type.TIME)}
