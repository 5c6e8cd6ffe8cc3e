"""The folders of a mail server: which belong to a source, what they are called there, and opening them."""

import re
from collections.abc import Callable
from typing import NamedTuple

from imapclient import IMAPClient, imap_utf7

from pkb.sources.guards import Guards
from pkb.sources.imap.commands import is_gmail
from pkb.sources.imap.failures import is_refusal
from pkb.sources.remote import Account, is_within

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


class Place(NamedTuple):
    """Where a UID means one message."""

    folder: str
    validity: int


class Counters(NamedTuple):
    """What opening a folder tells of it."""

    validity: int
    exists: int
    uid_next: int | None
    modseq: int | None
    """It rises with every change of a flag. None where the server cannot tell."""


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


class Folders:
    def __init__(self, account: Account, guards: Callable[[], Guards]) -> None:
        self._account = account
        self._guards = guards
        self.root = _standard_inbox(account.folder)
        self.by_path: dict[str, Folder] = {}
        """Those of the source, as last listed."""
        self.excluded_labels: tuple[bytes, ...] = ()
        """Their mail must not come in through All Mail."""

    def list(self, client: IMAPClient) -> dict[str, Folder]:
        every, guards = _list(client), self._guards()
        within = {folder.path for folder in every if folder.is_selectable and is_within(folder.path, self.root)}
        self.by_path = {folder.path: folder for folder in _visible(every, guards) if folder.path in within}
        if not within or (self.root and not self.by_path):
            cause = "is skipped as junk or by `exclude`" if within else "does not exist"
            raise self._account.mend("url", f"The folder {self.root or INBOX!r} {cause}")
        labels = [folder for folder in every if folder.is_users_label and is_gmail(client)]
        self.excluded_labels = tuple(label.mailbox for label in labels if guards.excludes_label(label.path))
        return self.by_path

    def examine(self, path: str, client: IMAPClient) -> Counters | None:
        """Open a folder read-only. None if it has gone."""
        if path not in self.by_path and path not in self.list(client):
            return None
        try:
            told = client.select_folder(self.by_path[path].mailbox, readonly=True)
        except client.Error as error:
            if not is_refusal(error) or path in self.list(client):
                raise
            return None
        return Counters(told.get(b"UIDVALIDITY", 0), told[b"EXISTS"], told.get(b"UIDNEXT"), told.get(b"HIGHESTMODSEQ"))

    def open(self, place: Place, client: IMAPClient) -> bool:
        counters = self.examine(place.folder, client)
        return counters is not None and counters.validity == place.validity


def _list(client: IMAPClient) -> list[Folder]:
    """The inbox comes first, so that a message which leaves it during a listing is met where it went."""
    folders = []
    for attributes, delimiter, name in client.list_folders():
        mailbox = name if isinstance(name, bytes) else name.encode()
        folders.append(Folder(_path(mailbox, delimiter), mailbox, frozenset(map(bytes.lower, attributes))))
    return sorted(folders, key=lambda folder: (folder.path != INBOX, folder.path))


def _visible(folders: list[Folder], guards: Guards) -> list[Folder]:
    junk = [] if guards.wants_junk else [folder.path for folder in folders if folder.is_junk]
    return [
        folder
        for folder in folders
        if not any(is_within(folder.path, parent) for parent in junk)
        and not (guards.skips_mail_in(folder.path) or guards.hides(f"{folder.path}/"))
    ]


def _standard_inbox(path: str) -> str:
    return re.sub(r"(?i)^inbox(?=/|$)", INBOX, path)


def _path(mailbox: bytes, delimiter: bytes | None) -> str:
    try:
        name: str = imap_utf7.decode(mailbox)
    except UnicodeError:
        name = mailbox.decode(errors="replace")
    levels = name.split(delimiter.decode()) if delimiter else [name]
    # A slash inside one level's name becomes a full-width one.
    return _standard_inbox("/".join(level.replace("/", "／") for level in levels if level))
