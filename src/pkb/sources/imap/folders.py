"""Lists and opens the folders of a mail server, and decides which belong to the source and under which paths."""

import re
from collections.abc import Callable
from typing import NamedTuple

from imapclient import IMAPClient, imap_utf7

from pkb.sources.base import is_within
from pkb.sources.guards import Guards
from pkb.sources.imap.commands import is_gmail
from pkb.sources.imap.failures import is_refusal
from pkb.sources.remote import Account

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


class UidSpace(NamedTuple):
    """A folder's path and its UIDVALIDITY. A UID identifies a message only together with both."""

    folder: str
    validity: int


class FolderCounters(NamedTuple):
    """The numbers that a server reports when a folder is opened."""

    validity: int
    exists: int
    uid_next: int | None
    modseq: int | None
    """HIGHESTMODSEQ, which rises with every change of a flag. None if the server has no CONDSTORE."""


class ImapFolder(NamedTuple):
    path: str
    """The folder's path in the source, with `/` between its levels."""
    mailbox: bytes
    """The server's name for the folder."""
    attributes: frozenset[bytes]

    @property
    def is_selectable(self) -> bool:
        return not self.attributes & {b"\\noselect", b"\\nonexistent"}

    @property
    def is_junk(self) -> bool:
        return bool(self.attributes & {b"\\junk", b"\\trash"})

    @property
    def label(self) -> str | None:
        """The Gmail label that the folder stands for. All Mail has none."""
        if uses := self.attributes & _LABELS_BY_USE.keys():
            return _LABELS_BY_USE[next(iter(uses))]
        return "Inbox" if self.path == INBOX else self.path

    @property
    def is_users_label(self) -> bool:
        return self.is_selectable and self.path != INBOX and self.attributes.isdisjoint(_LABELS_BY_USE)


class ImapFolders:
    def __init__(self, account: Account, guards: Callable[[], Guards]) -> None:
        self._account = account
        self._guards = guards
        self.root = _standard_inbox(account.folder)
        self.by_path: dict[str, ImapFolder] = {}
        """The folders that belong to the source, as last listed."""
        self.excluded_labels: tuple[bytes, ...] = ()
        """The Gmail labels that `exclude` names. Their mail must not come in through All Mail."""

    def list(self, client: IMAPClient) -> dict[str, ImapFolder]:
        """Asks the server for its folders, and returns those that belong to the source."""
        all_folders, guards = _list_all(client), self._guards()
        within = {folder.path for folder in all_folders if folder.is_selectable and is_within(folder.path, self.root)}
        self.by_path = {folder.path: folder for folder in _visible(all_folders, guards) if folder.path in within}
        if not within or (self.root and not self.by_path):
            cause = "is skipped as junk or by `exclude`" if within else "does not exist"
            raise self._account.setting_error("url", f"The folder {self.root or INBOX!r} {cause}")
        labels = [folder for folder in all_folders if folder.is_users_label and is_gmail(client)]
        self.excluded_labels = tuple(label.mailbox for label in labels if guards.excludes_label(label.path))
        return self.by_path

    def examine(self, path: str, client: IMAPClient) -> FolderCounters | None:
        """Opens a folder read-only. Returns None if it has gone."""
        if path not in self.by_path and path not in self.list(client):
            return None
        try:
            status = client.select_folder(self.by_path[path].mailbox, readonly=True)
        except client.Error as error:
            if not is_refusal(error) or path in self.list(client):
                raise
            return None
        return FolderCounters(
            validity=status.get(b"UIDVALIDITY", 0),
            exists=status[b"EXISTS"],
            uid_next=status.get(b"UIDNEXT"),
            modseq=status.get(b"HIGHESTMODSEQ"),
        )

    def open(self, space: UidSpace, client: IMAPClient) -> bool:
        """Opens a folder read-only, and returns whether it is still there with the same UIDVALIDITY."""
        counters = self.examine(space.folder, client)
        return counters is not None and counters.validity == space.validity


def _list_all(client: IMAPClient) -> list[ImapFolder]:
    """Returns all folders. The inbox is first, so that a message that leaves it meanwhile is found where it went."""
    folders = []
    for attributes, delimiter, name in client.list_folders():
        mailbox = name if isinstance(name, bytes) else name.encode()
        folders.append(ImapFolder(_path(mailbox, delimiter), mailbox, frozenset(map(bytes.lower, attributes))))
    return sorted(folders, key=lambda folder: (folder.path != INBOX, folder.path))


def _visible(folders: list[ImapFolder], guards: Guards) -> list[ImapFolder]:
    junk = [] if guards.wants_junk else [folder.path for folder in folders if folder.is_junk]
    return [
        folder
        for folder in folders
        if not any(is_within(folder.path, parent) for parent in junk)
        and not (guards.skips_mail_in(folder.path) or guards.why_hidden(f"{folder.path}/"))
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
