"""Models a message as Outlook keeps it: numbered MAPI properties (MS-OXPROPS).

The message, each recipient and each attachment have a set of their own.
"""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import IntEnum

from pkb.formats.charsets import decode_labelled, printable

MAX_NESTING = 10
"""How deeply messages that are attached to each other are read."""


class Tag(IntEnum):
    """The ids of the properties that are read. `AUTHOR` is what MS-OXPROPS calls SentRepresenting."""

    MESSAGE_CLASS = 0x001A
    SUBJECT = 0x0037
    SUBMIT_TIME = 0x0039
    AUTHOR_NAME = 0x0042
    AUTHOR_ADDRESS = 0x0065
    CONVERSATION_TOPIC = 0x0070
    TRANSPORT_HEADERS = 0x007D
    RECIPIENT_TYPE = 0x0C15
    SENDER_NAME = 0x0C1A
    SENDER_ADDRESS = 0x0C1F
    DISPLAY_BCC = 0x0E02
    DISPLAY_CC = 0x0E03
    DISPLAY_TO = 0x0E04
    DELIVERY_TIME = 0x0E06
    MESSAGE_FLAGS = 0x0E07
    BODY = 0x1000
    COMPRESSED_RTF = 0x1009
    HTML = 0x1013
    MESSAGE_ID = 0x1035
    REFERENCES = 0x1039
    IN_REPLY_TO = 0x1042
    LAST_VERB = 0x1081
    FLAG_STATUS = 0x1090
    DISPLAY_NAME = 0x3001
    ADDRESS = 0x3003
    CREATION_TIME = 0x3007
    ATTACHMENT_DATA = 0x3701
    SHORT_FILENAME = 0x3704
    ATTACHMENT_METHOD = 0x3705
    FILENAME = 0x3707
    MEDIA_TYPE = 0x370E
    CONTENT_ID = 0x3712
    SMTP_ADDRESS = 0x39FE
    INTERNET_CODE_PAGE = 0x3FDE
    LOCALE = 0x3FF1
    CODE_PAGE = 0x3FFD
    SENDER_SMTP_ADDRESS = 0x5D01
    AUTHOR_SMTP_ADDRESS = 0x5D02


class Type(IntEnum):
    INTEGER = 0x0003
    OBJECT = 0x000D
    STRING8 = 0x001E
    UNICODE = 0x001F
    TIME = 0x0040
    BINARY = 0x0102


_CHARSETS = {
    874: "windows-874",
    932: "shift-jis",
    936: "gbk",
    949: "euc-kr",
    950: "big5",
    1200: "utf-16le",
    20127: "us-ascii",
    20866: "koi8-r",
    21866: "koi8-u",
    38598: "iso-8859-8",
    51932: "euc-jp",
    51949: "euc-kr",
    54936: "gb18030",
    65001: "utf-8",
    **dict.fromkeys((50220, 50221, 50222), "iso-2022-jp"),
    **{28590 + part: f"iso-8859-{part}" for part in range(1, 16)},
}
# Each code page of Windows, with the others in which its users' mail is sent.
_INTERNET_CODE_PAGES = {
    874: (),
    932: (50220, 50221, 50222, 51932),
    936: (52936, 54936),
    949: (51949,),
    950: (),
    1250: (28592,),
    1251: (20866, 21866, 28595),
    1253: (28597,),
    1254: (28599,),
    1255: (28598, 38598),
    1256: (28596,),
    1257: (28594, 28603),
}
_WINDOWS_CODE_PAGES = {other: page for page, others in _INTERNET_CODE_PAGES.items() for other in (page, *others)}
# Each code page of Windows, with the locale ids (LCIDs) that use it.
_LOCALES = {
    874: (0x041E,),
    932: (0x0411,),
    936: (0x0804, 0x1004),
    949: (0x0412,),
    950: (0x0404, 0x0C04, 0x1404),
    1250: (0x0405, 0x040E, 0x0415, 0x0418, 0x041A, 0x041B, 0x0424),
    1251: (0x0402, 0x0419, 0x0422, 0x0423),
    1253: (0x0408,),
    1254: (0x041F,),
    1255: (0x040D,),
    1256: (0x0401, 0x0429),
    1257: (0x0425, 0x0426, 0x0427),
}
_LOCALE_CODE_PAGES = {locale: page for page, locales in _LOCALES.items() for locale in locales}
_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)
_TICKS_PER_SECOND = 10**7
_PLAUSIBLE_TICKS = range(116_444_736 * 10**9, 400_000_000 * 10**9)
"""The times from 1970 until the 29th century. Outlook writes the year 4501 to mean "none"."""


class Properties(dict[int, int | str | bytes]):
    """Values by their `Tag`. A text is `bytes` if it was saved in a code page."""

    def number(self, tag: Tag) -> int:
        value = self.get(tag)
        return value if isinstance(value, int) else 0

    def binary(self, tag: Tag) -> bytes | None:
        value = self.get(tag)
        return value if isinstance(value, bytes) else None

    def text(self, tag: Tag, charset: str) -> str:
        value = self.get(tag)
        if isinstance(value, bytes):
            value = decode_labelled(value.rstrip(b"\0"), charset).text
        return printable(value).strip() if isinstance(value, str) else ""

    def time(self, tag: Tag) -> datetime | None:
        ticks = self.number(tag)
        return _EPOCH + timedelta(seconds=ticks // _TICKS_PER_SECOND) if ticks in _PLAUSIBLE_TICKS else None


@dataclass
class MapiAttachment:
    properties: Properties = field(default_factory=Properties)
    message: "MapiMessage | None" = None
    """Set if the attachment is itself a message."""


@dataclass
class MapiMessage:
    properties: Properties = field(default_factory=Properties)
    recipients: list[Properties] = field(default_factory=list)
    attachments: list[MapiAttachment] = field(default_factory=list)
    is_damaged: bool = False

    @property
    def charset(self) -> str:
        """The charset of the text that is not Unicode. Older programs do not name it, but leave clues."""
        return charset_of(
            self.properties.number(Tag.CODE_PAGE)
            or _WINDOWS_CODE_PAGES.get(self.properties.number(Tag.INTERNET_CODE_PAGE))
            or _LOCALE_CODE_PAGES.get(self.properties.number(Tag.LOCALE), 0)
        )


def charset_of(code_page: int) -> str:
    """Returns the charset label of a Windows code page, or an empty string for 0, which means none."""
    return _CHARSETS.get(code_page, f"cp{code_page}") if code_page else ""


def value_of(kind: int, data: bytes) -> int | str | bytes:
    """Decodes the bytes of a property whose `Type` is `kind`."""
    if kind in (Type.INTEGER, Type.TIME):
        return int.from_bytes(data[: 4 if kind == Type.INTEGER else 8], "little")
    return data.decode("utf-16-le", "replace") if kind == Type.UNICODE else data
