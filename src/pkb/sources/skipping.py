"""Files that programs keep for themselves, and junk. They are counted, but no search finds them."""

from typing import NamedTuple

from pkb.formats.note import logseq
from pkb.formats.table import format_named, is_document
from pkb.sources.base import Source

LARGEST_UNNAMED_BYTES = 16 << 20
"""A larger file on a server is not downloaded only to learn its format."""


class Skip(NamedTuple):
    type: str
    """What `status` counts it as."""
    reason: str


JUNK = Skip("junk or deleted mail", "Mail in Junk and Trash is skipped. Set `junk = true` for this source to index it.")
_OFFICE_LOCK = Skip("Office lock file", "Word or Excel keeps it beside a file that is open.")
_LOGSEQ_BACKUP = Skip("Logseq backup", "It is one of Logseq's backups of a page.")


def skip_of(source: Source, path: str) -> Skip | None:
    """As far as its path tells."""
    if is_document(path) and path.rpartition("/")[2].startswith("~$"):
        return _OFFICE_LOCK
    if logseq.is_backup(path):
        return _LOGSEQ_BACKUP
    named = format_named(path)
    if named and named.kind == "message" and source.guards.skips_mail_in(path):
        return JUNK
    return None
