"""Which of a server's folders belong to a source, and what they are called there."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from imapclient import IMAPClient, imap_utf7

from pkb.sources.guards import Guards
from pkb.sources.remote import is_within

INBOX = "INBOX"
# Gmail translates the names of its own folders. These are the labels that an English Takeout gives their mail.
_LABELS_BY_USE = {
    b"\\all": None,
    b"\\sent": "Sent",
    b"\\drafts": "Drafts",
    b"\\flagged": "Starred",
    b"\\important": "Important",
    b"\\junk": "Spam",
    b"\\trash": "Trash",
}
_ANY_FOLDER = "\N{OBJECT REPLACEMENT CHARACTER}/"


class Folder(NamedTuple):
    path: str
    """With `/` between its levels."""
    mailbox: bytes
    """The server's name for it."""
    attributes: frozenset[bytes]

    @property
    def is_selectable(self) -> bool:
        return not self.attributes & {b"\\noselect", b"\\nonexistent"}

    @property
    def is_junk(self) -> bool:
        return bool(self.attributes & {b"\\junk", b"\\trash"})

    @property
    def label(self) -> str | None:
        """The Gmail label that it stands for."""
        for use in self.attributes & _LABELS_BY_USE.keys():
            return _LABELS_BY_USE[use]
        return "Inbox" if self.path == INBOX else self.path

    @property
    def is_users_label(self) -> bool:
        return self.is_selectable and self.path != INBOX and self.attributes.isdisjoint(_LABELS_BY_USE)


def list_folders(client: IMAPClient) -> list[Folder]:
    """The inbox comes first, so that a message which leaves it during a listing is met where it went."""
    folders = []
    for attributes, delimiter, name in client.list_folders():
        mailbox = name if isinstance(name, bytes) else name.encode()
        folders.append(Folder(_path(mailbox, delimiter), mailbox, frozenset(map(bytes.lower, attributes))))
    return sorted(folders, key=lambda folder: (folder.path != INBOX, folder.path))


def visible(folders: list[Folder], guards: Guards) -> list[Folder]:
    junk = [] if guards.wants_junk else [folder.path for folder in folders if folder.is_junk]
    return [
        folder
        for folder in folders
        if folder.is_selectable
        and not any(is_within(folder.path, parent) for parent in junk)
        and not (guards.skips_mail_in(folder.path) or guards.hides(f"{folder.path}/"))
    ]


def excluded_labels(folders: Iterable[Folder], guards: Guards) -> tuple[bytes, ...]:
    """Their mail must not come in through All Mail. Patterns such as `["*", "!Work/"]` pick folders, and name none."""
    if guards.excludes(_ANY_FOLDER):
        return ()
    return tuple(folder.mailbox for folder in folders if folder.is_users_label and guards.excludes(f"{folder.path}/"))


def standard_inbox(path: str) -> str:
    return re.sub(r"(?i)^inbox(?=/|$)", INBOX, path)


def _path(mailbox: bytes, delimiter: bytes | None) -> str:
    try:
        name: str = imap_utf7.decode(mailbox)
    except UnicodeError:
        name = mailbox.decode(errors="replace")
    levels = name.split(delimiter.decode()) if delimiter else [name]
    # A slash inside one level's name becomes a full-width one.
    return standard_inbox("/".join(level.replace("/", "／") for level in levels if level))
