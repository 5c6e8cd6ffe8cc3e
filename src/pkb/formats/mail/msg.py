"""Reads Outlook's `.msg`: one message, as it is saved or dragged out of that program."""

from pkb.formats.format import Extracted, RawFile
from pkb.formats.mail import message
from pkb.formats.mail.flags import flags_of_bits
from pkb.formats.mail.outlook import storage
from pkb.formats.mail.outlook.conversion import to_eml
from pkb.formats.mail.outlook.mapi import Properties, Tag

_FLAG_BITS = {0x1: "seen", 0x8: "draft"}
_FLAGGED = 2
_REPLY_VERBS = (102, 103)
"""The values of PidTagLastVerbExecuted for Reply and Reply All."""


def has_signature(path: str, head: bytes) -> bool:
    """Needs the suffix too: old Office files are compound files as well, and their start does not tell them apart."""
    return head.startswith(storage.SIGNATURE) and path.lower().endswith((".msg", ".oft"))


def read(file: RawFile) -> Extracted | None:
    item = storage.parse_msg(file.data)
    eml, problems = to_eml(item)
    return message.read(file._replace(data=eml), flags=_flags(item.properties), problems=problems)


def unwrap(file: RawFile) -> bytes:
    return to_eml(storage.parse_msg(file.data)).eml


def _flags(properties: Properties) -> list[str] | None:
    if Tag.MESSAGE_FLAGS not in properties:
        return None
    flags = flags_of_bits(properties.number(Tag.MESSAGE_FLAGS), _FLAG_BITS)
    if properties.number(Tag.FLAG_STATUS) == _FLAGGED:
        flags.append("flagged")
    if properties.number(Tag.LAST_VERB) in _REPLY_VERBS:
        flags.append("answered")
    return flags
