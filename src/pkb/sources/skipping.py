"""Recognises the files that are counted but not indexed: junk mail, and files that programs keep for themselves."""

import os
from typing import NamedTuple

from pkb.formats.mail import emlx, maildir
from pkb.formats.note import logseq
from pkb.formats.table import format_by_path, is_document
from pkb.sources.base import Source

MAX_SNIFFED_BYTES = 16 << 20
"""The largest file that is downloaded from a server only because its name does not tell its format."""


class Skip(NamedTuple):
    """Why a file is not indexed."""

    type: str
    """The heading under which `status` counts the file."""
    reason: str


_JUNK = Skip(
    "junk or deleted mail", "Mail in Junk and Trash is skipped. Set `junk = true` for this source to index it."
)
_UNDELIVERED = Skip("undelivered mail", "It lies in a Maildir's `tmp/`, so it has not been delivered.")
_DETACHED = Skip("attachment of Apple Mail", "It is read as an attachment of its message.")
_OFFICE_LOCK = Skip("Office lock file", "Word or Excel keeps it beside a file that is open.")
_LOGSEQ_BACKUP = Skip("Logseq backup", "It is one of Logseq's backups of a page.")


def why_skipped(source: Source, path: str) -> Skip | None:
    """Returns why the file is not indexed, if that can be told without opening it."""
    if source.settings.is_mail_account:
        return None
    if is_document(path) and path.rpartition("/")[2].startswith("~$"):
        return _OFFICE_LOCK
    if logseq.is_backup(path):
        return _LOGSEQ_BACKUP
    if (owner := emlx.owner_of(path)) and os.path.exists(source.local_path(owner) or ""):
        return _DETACHED
    format = format_by_path(path)
    if format and format.kind == "message" and source.guards.skips_mail_in(path):
        return why_mail_skipped(path)
    return None


def why_mail_skipped(path: str) -> Skip:
    """Returns the reason for a mail file of which `Guards.skips_mail_in` is true."""
    return _UNDELIVERED if maildir.is_being_delivered(path) else _JUNK
