"""The properties in a `.msg` file (MS-OXMSG), which is a compound file with a stream for each long one."""

import io
import re
import struct
from typing import Any

from pkb.errors import InvalidInput
from pkb.formats.format import misnamed
from pkb.formats.mail.outlook.mapi import MAX_NESTING, Attachment, Item, Properties, Tag, Type, value_of

SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_SHORT_VALUES = "__properties_version1.0"
_ATTACHED_MESSAGE = "__substg1.0_3701000d"
_LONG_VALUE = re.compile(r"__substg1\.0_([0-9a-f]{4})(001e|001f|0102)")
_SHORT_VALUE = struct.Struct("<HH4x8s")
_SECTOR_COUNTS = struct.Struct("<44xI16xI4xI")
_SECTOR_BYTES = 512
_WANTED = frozenset(Tag)
# What stands before the short values.
_TOP_HEADER_BYTES, _ATTACHED_HEADER_BYTES, _ROW_HEADER_BYTES = 32, 24, 8


def parse_msg(data: bytes) -> Item:
    import olefile

    # olefile trusts these counts, and would follow a chain of sectors that is a loop for as long as they say.
    if len(data) < _SECTOR_BYTES or max(_SECTOR_COUNTS.unpack_from(data)) * _SECTOR_BYTES > len(data):
        raise misnamed()
    try:
        with olefile.OleFileIO(io.BytesIO(data)) as file:
            return _Reader(file, len(data)).message()
    except InvalidInput:
        raise
    except Exception:  # olefile has no error of its own for most kinds of damage.
        raise misnamed() from None


class _Reader:
    def __init__(self, file: Any, size: int) -> None:
        self._file = file
        self._size = size
        self._unread_bytes = size
        self._is_damaged = False

    def message(self) -> Item:
        root = self._file.root
        if _SHORT_VALUES not in root.kids_dict or root.size > self._size:
            raise misnamed()
        item = self._item(root, [], _TOP_HEADER_BYTES)
        # olefile also notes oddities that lose nothing.
        has_lost_entries = any("out of range" in issue for _, issue in self._file.parsing_issues)
        item.is_damaged = self._is_damaged or has_lost_entries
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
        inner = storage.kids_dict.get(_ATTACHED_MESSAGE)
        if inner and _SHORT_VALUES in inner.kids_dict and len(path) < 2 * MAX_NESTING:
            attachment.message = self._item(inner, [*path, _ATTACHED_MESSAGE], _ATTACHED_HEADER_BYTES)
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
            data: bytes = self._file.openstream(path).read()
            if len(data) == size:
                return data
        self._is_damaged = True
        return None


def _short_values(table: bytes) -> dict[int, int | str | bytes]:
    rows = _SHORT_VALUE.iter_unpack(table[: len(table) - len(table) % _SHORT_VALUE.size])
    return {tag: value_of(kind, data) for kind, tag, data in rows if kind in (Type.INTEGER, Type.TIME)}
