"""A mail account as a source, in which a message is the file `Folder/<uidvalidity>-<uid>.eml`.

Only EXAMINE and BODY.PEEK touch a folder, so nothing on the server changes and unread mail stays unread.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import count
from threading import Event
from typing import NamedTuple
from urllib.parse import quote

from imapclient import IMAPClient

from pkb.config import SourceSettings
from pkb.errors import Unavailable
from pkb.formats.mail import headers
from pkb.sources import imap_names
from pkb.sources.base import File, Skipped
from pkb.sources.budget import MB, Budget
from pkb.sources.imap_answers import is_refusal, unless_refused
from pkb.sources.imap_commands import fetch, from_the_end, is_gmail
from pkb.sources.imap_connection import ImapConnection, Refused
from pkb.sources.imap_contents import Contents, Counters, Facts, Stamp, Wanted
from pkb.sources.imap_names import INBOX, Folder
from pkb.sources.imap_watching import InboxWatcher
from pkb.sources.mail_account import MailAccount
from pkb.sources.remote import Account, is_within

_MESSAGE_IN_URL = re.compile(r"(.+);UIDVALIDITY=([0-9]+)/;UID=([0-9]+)")
_MESSAGE_PATH = re.compile(r"(.+)/([0-9]{1,10})-([1-9][0-9]{0,9})\.eml")
_CHUNK_BYTES = 4 * 2**20


class _Place(NamedTuple):
    """Where a UID means one message."""

    folder: str
    validity: int


class Imap(MailAccount):
    def __init__(self, name: str, settings: SourceSettings) -> None:
        super().__init__(name, settings)
        self._account = Account(name, settings)
        self.budget = Budget(f"{self._account.user}@{self._account.host}", lambda: self.settings.daily_mb)
        self._connection = ImapConnection(self._account, self.budget)
        self._root = imap_names.standard_inbox(self._account.folder)
        self._folders: dict[str, Folder] = {}
        """Those that are part of the source."""
        self._excluded_labels: tuple[bytes, ...] = ()
        self._contents: dict[_Place, Contents] = {}

    @property
    def location(self) -> str:
        return f"{self._account.scheme}://{self._authority}/{quote(self._root)}"

    @property
    def _authority(self) -> str:
        return f"{quote(self._account.user, safe='')}@{self._account.server}"

    def url(self, path: str) -> str:
        place, uid = self._parse(path)
        return f"{self.url_root}{quote(place.folder)};UIDVALIDITY={place.validity}/;UID={uid}"

    @property
    def url_root(self) -> str:
        return f"imap://{self._authority}/"

    def path_at(self, url: str) -> str | None:
        match = _MESSAGE_IN_URL.fullmatch(super().path_at(url) or "")
        return f"{match[1]}/{match[2]}-{match[3]}.eml" if match and is_within(match[1], self._root) else None

    def listing(self, under: str = "") -> Iterator[File | Skipped]:
        under = under.strip("/")
        for folder in self._connection.run(self._list_folders).values():
            if not (is_within(folder.path, under) or folder.path == under.rpartition("/")[0]):
                continue
            try:
                for file in self._files_in(folder):
                    if is_within(file.path, under) and not self.guards.hides(file.path):
                        yield file
            except Refused as error:
                yield Skipped(folder.path, str(error), temporary=True)

    def checkpoint(self) -> str:
        known = self._contents.copy().items()
        return json.dumps({place.folder: contents.stamp for place, contents in known if contents.stamp})

    def resume(self, files: Iterable[File], checkpoint: str | None) -> None:
        known: dict[_Place, Contents] = defaultdict(Contents)
        for folder, (counters, checksum) in json.loads(checkpoint or "{}").items():
            stamp = Stamp(Counters(*counters), checksum)
            known[_Place(folder, stamp.counters.validity)].stamp = stamp
        for file in files:
            place, uid = self._parse(file.path)
            known[place].remember(uid, Facts(file.size, file.modified, file.identity), file.flags or ())
        self._contents = dict(known)

    def watch(self, stop: Event) -> Iterator[set[str]]:
        watcher = InboxWatcher(ImapConnection(self._account, self.budget), self._folder_to_idle_on, stop)
        return watcher.changes(self.settings.refresh_seconds)

    def chunks(self, path: str) -> Iterator[bytes]:
        self.guards.check_readable(path)
        place, uid = self._parse(path)
        self._check_budget(self._size(place, [uid]))
        for offset in count(0, _CHUNK_BYTES):
            chunk = self._connection.run(partial(self._download, place, [uid], offset)).get(uid)
            if chunk is None:
                raise self._gone(path)
            yield chunk
            # The size that a server states may be an estimate, so only a short chunk marks the end.
            if len(chunk) != _CHUNK_BYTES:
                return

    def read_many(self, paths: Sequence[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        for place, batch in self._by_place(paths).items():
            bodies = self._connection.run(partial(self._download, place, list(batch), None))
            found |= {batch[uid]: body for uid, body in bodies.items()}
        return found

    def message_ids(self, paths: Sequence[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        for place, batch in self._by_place(paths).items():
            ids = self._connection.run(partial(self._message_ids, place, list(batch)))
            found |= {batch[uid]: message_id for uid, message_id in ids.items()}
        return found

    def check_login(self) -> None:
        self._connection.run(lambda client: None)

    def close(self) -> None:
        self._account.closed.set()
        self._connection.close()

    def _parse(self, path: str) -> tuple[_Place, int]:
        if match := _MESSAGE_PATH.fullmatch(path):
            return _Place(match[1], int(match[2])), int(match[3])
        raise self._gone(path)

    def _by_place(self, paths: Sequence[str]) -> dict[_Place, dict[int, str]]:
        batches: dict[_Place, dict[int, str]] = defaultdict(dict)
        for path in paths:
            self.guards.check_readable(path)
            if _MESSAGE_PATH.fullmatch(path):
                place, uid = self._parse(path)
                batches[place][uid] = path
        return batches

    def _folder_to_idle_on(self) -> Folder | None:
        """None unless the first connection is logged in, so that a refused login is not tried twice."""
        return self._folders.get(self._root or INBOX) if self._connection.can_idle else None

    def _list_folders(self, client: IMAPClient) -> dict[str, Folder]:
        every = imap_names.list_folders(client)
        within = {folder.path for folder in every if folder.is_selectable and is_within(folder.path, self._root)}
        self._folders = {each.path: each for each in imap_names.visible(every, self.guards) if each.path in within}
        if not within or (self._root and not self._folders):
            cause = "is skipped as junk or by `exclude`" if within else "does not exist"
            raise self._account.mend("url", f"The folder {self._root or INBOX!r} {cause}")
        self._excluded_labels = imap_names.excluded_labels(every, self.guards) if is_gmail(client) else ()
        self._contents = {place: known for place, known in self._contents.items() if place.folder in self._folders}
        return self._folders

    def _files_in(self, folder: Folder) -> Iterator[File]:
        """Each batch as soon as it is known, so that an interrupted listing is not lost."""
        if not (opened := self._connection.run(partial(self._refresh, folder.path))):
            return
        place, contents = opened
        flags = contents.flags
        for batch in from_the_end(sorted(flags)):
            if unknown := [uid for uid in batch if uid not in contents.facts]:
                self._connection.run(partial(self._ask_for_facts, place, contents, unknown))
            for uid in batch:
                if facts := contents.facts.get(uid):
                    yield _file(folder, f"{place.validity}-{uid}", facts, flags[uid])

    def _refresh(self, folder: str, client: IMAPClient) -> tuple[_Place, Contents] | None:
        if not (counters := self._examine(folder, client)):
            return None
        place = _Place(folder, counters.validity)
        contents = self._contents.get(place) or Contents()
        others = {other: known for other, known in self._contents.items() if other.folder != folder}
        self._contents = others | {place: contents}
        contents.refresh(client, counters, Wanted(self.settings.junk, self._excluded_labels))
        return place, contents

    def _ask_for_facts(self, place: _Place, contents: Contents, uids: list[int], client: IMAPClient) -> None:
        if self._open(place, client):
            contents.ask_for_facts(client, uids)

    def _message_ids(self, place: _Place, uids: list[int], client: IMAPClient) -> dict[int, str]:
        found = {}
        with unless_refused():
            for uid, answer in fetch(client, uids, ["ENVELOPE"]) if self._open(place, client) else ():
                envelope = answer.get(b"ENVELOPE")
                if envelope and (ids := headers.message_ids(envelope.message_id or b"")):
                    found[uid] = ids[0]
        return found

    def _download(self, place: _Place, uids: list[int], offset: int | None, client: IMAPClient) -> dict[int, bytes]:
        """One chunk if there is an `offset`."""
        if not self._open(place, client):
            return {}
        part = "" if offset is None else f"<{offset}.{_CHUNK_BYTES}>"
        try:
            answers = dict(fetch(client, uids, [f"BODY.PEEK[]{part}"]))
        except (OSError, client.AbortError):
            size = self._size(place, uids)
            self.budget.spend(size if offset is None else min(size, _CHUNK_BYTES))  # Most of it may have been sent.
            raise
        bodies = {
            uid: body
            for uid, answer in answers.items()
            for key, body in answer.items()
            if key.startswith(b"BODY[]") and isinstance(body, bytes)
        }
        self.budget.spend(sum(map(len, bodies.values())))
        return bodies

    def _size(self, place: _Place, uids: list[int]) -> int:
        """As far as it is known."""
        facts = self._contents.get(place, Contents()).facts
        return sum(facts[uid].size for uid in uids if uid in facts)

    def _check_budget(self, size: int) -> None:
        if self.budget.used() + size > self.budget.limit:
            raise Unavailable(
                f"The daily budget of {self.budget.limit / MB:,g} MB has no room for this message. "
                f"Try again tomorrow, or raise {self._account.setting('daily_mb')}."
            )

    def _open(self, place: _Place, client: IMAPClient) -> bool:
        counters = self._examine(place.folder, client)
        return counters is not None and counters.validity == place.validity

    def _examine(self, folder: str, client: IMAPClient) -> Counters | None:
        """Open a folder read-only. None if it has gone."""
        if folder not in self._folders and folder not in self._list_folders(client):
            return None
        try:
            told = client.select_folder(self._folders[folder].mailbox, readonly=True)
        except client.Error as error:
            if not is_refusal(error) or folder in self._list_folders(client):
                raise
            return None
        return Counters(told.get(b"UIDVALIDITY", 0), told[b"EXISTS"], told.get(b"UIDNEXT"), told.get(b"HIGHESTMODSEQ"))


def _file(folder: Folder, version: str, facts: Facts, flags: tuple[str, ...]) -> File:
    """Only Gmail tells an identity, and only there is a folder a label."""
    path, label = f"{folder.path}/{version}.eml", folder.label if facts.identity else None
    return File(path, version, facts.size, facts.received, flags=flags, identity=facts.identity, label=label)
