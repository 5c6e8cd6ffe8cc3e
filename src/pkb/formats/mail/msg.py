"""Outlook's `.msg`: one message, as it is saved or dragged out of that program."""

from pkb.formats.format import Extracted, RawFile
from pkb.formats.mail import message
from pkb.formats.mail.flags import outlook_flags
from pkb.formats.mail.outlook import storage
from pkb.formats.mail.outlook.conversion import to_eml


def has_signature(path: str, head: bytes) -> bool:
    """Old Office files are compound files too, and what tells them apart can lie anywhere in them."""
    return head.startswith(storage.SIGNATURE) and path.lower().endswith((".msg", ".oft"))


def read(file: RawFile) -> Extracted | None:
    item = storage.parse_msg(file.data)
    eml, problems = to_eml(item)
    return message.read(file._replace(data=eml), flags=outlook_flags(item.properties), problems=problems)


def unwrap(file: RawFile) -> bytes:
    return to_eml(storage.parse_msg(file.data)).eml
