"""Reads a `winmail.dat` that was saved as a file of its own. An attached one is read as part of its message."""

from pkb.formats.format import Extracted, RawFile
from pkb.formats.mail import message
from pkb.formats.mail.outlook import tnef
from pkb.formats.mail.outlook.conversion import to_eml


def has_signature(path: str, head: bytes) -> bool:
    return head.startswith(tnef.SIGNATURE)


def read(file: RawFile) -> Extracted | None:
    eml, problems = to_eml(tnef.parse_tnef(file.data))
    return message.read(file._replace(data=eml), problems=problems)


def unwrap(file: RawFile) -> bytes:
    return to_eml(tnef.parse_tnef(file.data)).eml
