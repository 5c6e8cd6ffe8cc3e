"""A mail account as a source, in which a message is the file `Folder/<uidvalidity>-<uid>.eml`.

Only EXAMINE and BODY.PEEK touch a folder, so nothing on the server changes and unread mail stays unread.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import quote

from imapclient import IMAPClient, imap_utf7

from pkb.config import SourceSettings
from pkb.sources.base import File, Skipped, Source
from pkb.sources.imap_connection import ImapConnection, Refused
from pkb.sources.remote import Account, is_within

_MESSAGE_IN_URL = re.compile(r"(.+);UIDVALIDITY=([0-9]+)/;UID=([0-9]+)")
_MESSAGE_PATH = re.compile(r"(.+)/([0-9]{1,10})-([1-9][0-9]{0,9})\.eml")
_CHUNK_BYTES = 4 * 2**20
# A command should stay under 8,192 bytes (RFC 7162), and imaplib limits the length of an answer's line.
_UIDS_IN_A_FETCH = 500
_UIDS_IN_A_SEARCH = 50_000
_RARER_FLAGS = ("flagged", "answered", "draft")


class _Contents(NamedTuple):
    validity: int
    stamp: tuple[int, ...] | None
    """Equal for as long as no message or flag changes. None where the server cannot tell."""
    files: dict[int, File]


class Imap(Source):
    def __init__(self, name: str, settings: SourceSettings) -> None:
        super().__init__(name, settings)
        self._account = Account(name, settings)
        self._connection = ImapConnection(self._account)
        self._root = _standard_inbox(self._account.folder)
        self._mailboxes: dict[str, bytes] = {}
        """The server's name for each folder that is part of the source."""
        self._contents: dict[str, _Contents] = {}

    @property
    def location(self) -> str:
        return f"{self._account.scheme}://{self._authority}/{quote(self._root)}"

    @property
    def _authority(self) -> str:
        return f"{quote(self._account.user, safe='')}@{self._account.server}"

    def url(self, path: str) -> str:
        folder, validity, uid = self._parse(path)
        return f"{self.url_root}{quote(folder)};UIDVALIDITY={validity}/;UID={uid}"

    @property
    def url_root(self) -> str:
        return f"imap://{self._authority}/"

    def path_at(self, url: str) -> str | None:
        match = _MESSAGE_IN_URL.fullmatch(super().path_at(url) or "")
        return f"{match[1]}/{match[2]}-{match[3]}.eml" if match and is_within(match[1], self._root) else None

    def listing(self, under: str = "") -> Iterator[File | Skipped]:
        under = under.strip("/")
        for folder in self._connection.run(self._list_folders):
            if not (is_within(folder, under) or folder == under.rpartition("/")[0]):
                continue
            try:
                files = self._connection.run(partial(self._list_messages, folder))
            except Refused as error:
                yield Skipped(folder, str(error), temporary=True)
            else:
                yield from (file for file in files if is_within(file.path, under))

    def chunks(self, path: str) -> Iterator[bytes]:
        self.guards.check_readable(path)
        folder, validity, uid = self._parse(path)
        for offset in count(0, _CHUNK_BYTES):
            part = f"<{offset}.{_CHUNK_BYTES}>"
            chunk = self._connection.run(partial(self._fetch, folder, validity, [uid], part)).get(uid)
            if chunk is None:
                raise self._gone(path)
            yield chunk
            # The size that a server states may be an estimate, so only a short chunk marks the end.
            if len(chunk) != _CHUNK_BYTES:
                return

    def read_many(self, paths: Sequence[str]) -> dict[str, bytes]:
        batches: dict[tuple[str, int], dict[int, str]] = defaultdict(dict)
        for path in paths:
            self.guards.check_readable(path)
            if match := _MESSAGE_PATH.fullmatch(path):
                batches[match[1], int(match[2])][int(match[3])] = path
        found: dict[str, bytes] = {}
        for (folder, validity), batch in batches.items():
            bodies = self._connection.run(partial(self._fetch, folder, validity, list(batch), ""))
            found |= {batch[uid]: body for uid, body in bodies.items()}
        return found

    def close(self) -> None:
        self._connection.close()

    def _parse(self, path: str) -> tuple[str, int, int]:
        if match := _MESSAGE_PATH.fullmatch(path):
            return match[1], int(match[2]), int(match[3])
        raise self._gone(path)

    def _list_folders(self, client: IMAPClient) -> list[str]:
        folders, junk = {}, []
        for raw_flags, delimiter, name in client.list_folders():
            flags = {flag.lower() for flag in raw_flags}
            mailbox = name if isinstance(name, bytes) else name.encode()
            folder = _folder_path(mailbox, delimiter)
            if flags & {b"\\junk", b"\\trash"} and not self.settings.junk:
                junk.append(folder)
            if is_within(folder, self._root) and not flags & {b"\\noselect", b"\\nonexistent"}:
                folders[folder] = mailbox
        self._mailboxes = {
            folder: mailbox
            for folder, mailbox in sorted(folders.items())
            if not any(is_within(folder, parent) for parent in junk)
            and not (self.guards.skips_mail_in(folder) or self.guards.hides(f"{folder}/"))
        }
        if not folders or (self._root and not self._mailboxes):
            cause = "is skipped as junk or by `exclude`" if folders else "does not exist"
            raise self._account.mend("url", f"The folder {self._root or 'INBOX'!r} {cause}")
        self._contents = {folder: known for folder, known in self._contents.items() if folder in folders}
        return list(self._mailboxes)

    def _list_messages(self, folder: str, client: IMAPClient) -> list[File]:
        if not (state := self._examine(folder, client)):
            return []
        validity, stamp = state[b"UIDVALIDITY"], None
        if b"HIGHESTMODSEQ" in state:
            stamp = (state[b"HIGHESTMODSEQ"], state[b"EXISTS"], state.get(b"UIDNEXT", 0))
        known = self._contents.get(folder)
        if not known or known.validity != validity:
            known = self._contents[folder] = _Contents(validity, None, {})
        if not stamp or stamp != known.stamp:
            flags = self._flags(state[b"EXISTS"], client)
            uids = flags.keys()
            # `known` grows batch by batch, so a dropped connection does not start a large folder over.
            for uid, facts in _fetched(sorted(uids - known.files.keys()), ["RFC822.SIZE", "INTERNALDATE"], client):
                date, size = facts.get(b"INTERNALDATE"), facts.get(b"RFC822.SIZE") or 0
                version = f"{validity}-{uid}"
                known.files[uid] = File(f"{folder}/{version}.eml", version, size, date.timestamp() if date else 0)
            if not uids <= known.files.keys():
                stamp = None  # What the server left out is asked for again.
            files = {uid: file._replace(flags=flags[uid]) for uid, file in known.files.items() if uid in uids}
            known = self._contents[folder] = _Contents(validity, stamp, files)
        return [file for file in known.files.values() if not self.guards.hides(file.path)]

    def _flags(self, messages: int, client: IMAPClient) -> dict[int, tuple[str, ...]]:
        """Of each wanted message. A search names the few that have a flag, where a fetch has a line for them all."""
        wanted = _search("ALL" if self.settings.junk else "UNDELETED", messages, client)
        unseen = _search("UNSEEN", messages, client)
        flags: dict[int, tuple[str, ...]] = {uid: () if uid in unseen else ("seen",) for uid in wanted}
        for flag in _RARER_FLAGS:
            for uid in _search(flag.upper(), messages, client) & wanted:
                flags[uid] += (flag,)
        return flags

    def _examine(self, folder: str, client: IMAPClient) -> dict[bytes, Any] | None:
        """Open a folder read-only. None if it has gone."""
        if folder not in self._mailboxes and folder not in self._list_folders(client):
            return None
        try:
            state: dict[bytes, Any] = client.select_folder(self._mailboxes[folder], readonly=True)
        except client.AbortError:
            raise
        except client.Error:
            if folder in self._list_folders(client):
                raise
            return None
        return {b"UIDVALIDITY": 0} | state

    def _fetch(self, folder: str, validity: int, uids: list[int], part: str, client: IMAPClient) -> dict[int, bytes]:
        state = self._examine(folder, client)
        if not state or state[b"UIDVALIDITY"] != validity:
            return {}
        return {
            uid: body
            for uid, facts in _fetched(uids, [f"BODY.PEEK[]{part}"], client)
            for key, body in facts.items()
            if key.startswith(b"BODY[]") and isinstance(body, bytes)
        }


def _search(criterion: str, messages: int, client: IMAPClient) -> set[int]:
    """From the end, because an expunge between two searches moves messages toward the start."""
    size = _within_limit(_UIDS_IN_A_SEARCH, client)
    ranges = (f"{max(1, last - size + 1)}:{last}" for last in range(messages, 0, -size))
    return {uid for numbers in ranges for uid in client.search([numbers, criterion])}


def _fetched(uids: list[int], items: list[str], client: IMAPClient) -> Iterator[tuple[int, dict[bytes, Any]]]:
    size = _within_limit(_UIDS_IN_A_FETCH, client)
    for start in range(0, len(uids), size):
        batch = uids[start : start + size]
        answers = client.fetch(batch, items)  # may also tell of other messages, whose flags have changed
        yield from ((uid, answers[uid]) for uid in batch if uid in answers)


def _within_limit(messages: int, client: IMAPClient) -> int:
    """Past its MESSAGELIMIT (RFC 9738), a server answers for only some of the messages and still says OK."""
    limit = re.search(rb"\bMESSAGELIMIT=([1-9]\d*)", b" ".join(client.capabilities()))
    return min(messages, int(limit[1])) if limit else messages


def _folder_path(mailbox: bytes, delimiter: bytes | None) -> str:
    try:
        name: str = imap_utf7.decode(mailbox)
    except UnicodeError:
        name = mailbox.decode(errors="replace")
    levels = name.split(delimiter.decode()) if delimiter else [name]
    # A slash inside one level's name becomes a full-width one.
    return _standard_inbox("/".join(level.replace("/", "／") for level in levels if level))


def _standard_inbox(folder: str) -> str:
    return re.sub(r"(?i)^inbox(?=/|$)", "INBOX", folder)
