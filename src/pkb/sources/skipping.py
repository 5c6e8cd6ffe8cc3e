"""Files that programs keep for themselves, and junk. They are counted, but no search finds them."""

import os
from typing import NamedTuple

from pkb.formats.mail import emlx, maildir
from pkb.formats.note import logseq
from pkb.formats.table import format_named, is_document
from pkb.sources.base import Source

LARGEST_UNNAMED_BYTES = 16 << 20
"""A larger file on a server is not downloaded only to learn its format."""


class Skip(NamedTuple):
    type: str
    """What `status` counts it as."""
    reason: str


_JUNK = Skip(
    "junk or deleted mail", "Mail in Junk and Trash is skipped. Set `junk = true` for this source to index it."
)
_UNDELIVERED = Skip("undelivered mail", "It lies in a Maildir's `tmp/`, so it has not been delivered.")
_DETACHED = Skip("attachment of Apple Mail", "It is read as an attachment of its message.")
_OFFICE_LOCK = Skip("Office lock file", "Word or Excel keeps it beside a file that is open.")
_LOGSEQ_BACKUP = Skip("Logseq backup", "It is one of Logseq's backups of a page.")


def skip_of(source: Source, path: str) -> Skip | None:
    """Without opening it."""
    if source.settings.is_mail_account:
        return None
    if is_document(path) and path.rpartition("/")[2].startswith("~$"):
        return _OFFICE_LOCK
    if logseq.is_backup(path):
        return _LOGSEQ_BACKUP
    if (owner := emlx.owner_of(path)) and os.path.exists(source.local_path(owner) or ""):
        return _DETACHED
    named = format_named(path)
    return why_no_mail(path) if named and named.kind == "message" and source.guards.skips_mail_in(path) else None


def why_no_mail(path: str) -> Skip:
    """Of a file with mail, none of which is indexed."""
    return _UNDELIVERED if maildir.is_being_delivered(path) else _JUNK
