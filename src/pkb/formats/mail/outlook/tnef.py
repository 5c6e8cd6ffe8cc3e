"""Reads the properties in a `winmail.dat` (MS-OXTNEF): a run of attributes, some of which are lists of properties."""

from pkb.formats.mail.outlook.mapi import MAX_NESTING, MapiAttachment, MapiMessage, Properties, Tag, Type, value_of
from pkb.formats.mail.outlook.package import packaged_file_in

SIGNATURE = b"\x78\x9f\x3e\x22"

_NEW_ATTACHMENT = 0x9002
_MESSAGE_PROPERTIES = 0x9003
_RECIPIENTS = 0x9004
_ATTACHMENT_PROPERTIES = 0x9005
_CODE_PAGE = 0x9007
# Attributes from before MAPI. Each counts only if the property that it stands for is missing.
_LEGACY_MESSAGE_ATTRIBUTES = {0x8004: Tag.SUBJECT, 0x8008: Tag.MESSAGE_CLASS, 0x800C: Tag.BODY}
_LEGACY_ATTACHMENT_ATTRIBUTES = {0x800F: Tag.ATTACHMENT_DATA, 0x8010: Tag.SHORT_FILENAME}

_MULTIVALUED = 0x1000
_FIRST_NAMED_PROPERTY = 0x8000
_GUID_BYTES = 16
_VARIABLE_LENGTH_TYPES = (Type.OBJECT, Type.STRING8, Type.UNICODE, Type.BINARY)
# The size of a value of each fixed-length type, with its padding.
_FIXED_BYTES = {
    **dict.fromkeys((0x01, 0x02, 0x03, 0x04, 0x0A, 0x0B), 4),
    **dict.fromkeys((0x05, 0x06, 0x07, 0x14, 0x40), 8),
    0x48: _GUID_BYTES,
}
_SMALLEST_ATTRIBUTE_BYTES = 11


class _Damaged(Exception):
    pass


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    @property
    def remaining(self) -> int:
        return len(self._data) - self._position

    def take(self, size: int) -> bytes:
        if size > self.remaining:
            raise _Damaged
        self._position += size
        return self._data[self._position - size : self._position]

    def number(self, size: int = 4) -> int:
        return int.from_bytes(self.take(size), "little")

    def padded(self) -> bytes:
        """Reads a length and that many bytes, and skips the padding to a multiple of four."""
        data = self.take(self.number())
        self.take(min(-len(data) % 4, self.remaining))
        return data


def parse_tnef(data: bytes, nesting: int = 0) -> MapiMessage:
    """Parses the data, and never fails: it keeps what comes before any damage."""
    item, cursor = MapiMessage(), _Cursor(data)
    try:
        _signature, _legacy_key = cursor.take(len(SIGNATURE)), cursor.take(2)
        while cursor.remaining >= _SMALLEST_ATTRIBUTE_BYTES:
            _level, attribute, _type = cursor.number(1), cursor.number(2), cursor.number(2)
            value = cursor.take(cursor.number())
            _read_attribute(item, attribute, value, nesting)
            _checksum = cursor.take(min(2, cursor.remaining))  # Careless decoders of base64 lose the last one.
        item.is_damaged = bool(cursor.take(cursor.remaining).strip(b"\0\r\n"))
    except _Damaged:
        item.is_damaged = True
    # Outlook often leaves the subject to the message around it.
    item.properties.setdefault(Tag.SUBJECT, item.properties.get(Tag.CONVERSATION_TOPIC, ""))
    return item


def _read_attribute(item: MapiMessage, attribute: int, value: bytes, nesting: int) -> None:
    cursor = _Cursor(value)
    if attribute == _CODE_PAGE:
        item.properties[Tag.CODE_PAGE] = cursor.number()
    elif attribute in _LEGACY_MESSAGE_ATTRIBUTES:
        item.properties.setdefault(_LEGACY_MESSAGE_ATTRIBUTES[attribute], value)
    elif attribute == _MESSAGE_PROPERTIES:
        _read_properties(cursor, item.properties)
    elif attribute == _RECIPIENTS:
        for _ in range(cursor.number()):
            item.recipients.append(Properties())
            _read_properties(cursor, item.recipients[-1])
    elif attribute == _NEW_ATTACHMENT:
        item.attachments.append(MapiAttachment())
    elif attribute in _LEGACY_ATTACHMENT_ATTRIBUTES:
        _last_attachment(item).properties.setdefault(_LEGACY_ATTACHMENT_ATTRIBUTES[attribute], value)
    elif attribute == _ATTACHMENT_PROPERTIES:
        attachment = _last_attachment(item)
        embedded = _read_properties(cursor, attachment.properties)
        if embedded is not None:
            # The legacy attribute then holds only a placeholder for the object.
            attachment.properties.pop(Tag.ATTACHMENT_DATA, None)
            if embedded.startswith(SIGNATURE) and nesting < MAX_NESTING:
                attachment.message = parse_tnef(embedded, nesting + 1)
            else:
                attachment.properties.update(packaged_file_in(embedded))


def _last_attachment(item: MapiMessage) -> MapiAttachment:
    if not item.attachments:
        raise _Damaged
    return item.attachments[-1]


def _read_properties(cursor: _Cursor, properties: Properties) -> bytes | None:
    """Reads a list of properties into `properties`, and returns the embedded object if one is among them."""
    embedded = None
    for _ in range(cursor.number()):
        kind, tag = cursor.number(2), cursor.number(2)
        if tag >= _FIRST_NAMED_PROPERTY:
            _skip_name(cursor)
        for data in _values(cursor, kind):
            if kind == Type.OBJECT:
                embedded = data[_GUID_BYTES:]
            else:
                properties[tag] = value_of(kind, data)
    return embedded


def _skip_name(cursor: _Cursor) -> None:
    cursor.take(_GUID_BYTES)
    is_text = cursor.number() == 1
    if is_text:
        cursor.padded()
    else:
        cursor.number()


def _values(cursor: _Cursor, kind: int) -> list[bytes]:
    single = kind & ~_MULTIVALUED
    if single in _VARIABLE_LENGTH_TYPES:
        return [cursor.padded() for _ in range(cursor.number())]
    if single not in _FIXED_BYTES:
        raise _Damaged
    count = cursor.number() if kind & _MULTIVALUED else 1
    return [cursor.take(_FIXED_BYTES[single]) for _ in range(count)]
