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
from urllib.parse import quote

from imapclient import IMAPClient

from pkb.config import SourceSettings
from pkb.errors import Unavailable
from pkb.formats.mail import headers
from pkb.sources.base import File, Skipped
from pkb.sources.budget import Budget
from pkb.sources.imap.commands import fetch, from_the_end
from pkb.sources.imap.connection import ImapConnection, Refused
from pkb.sources.imap.download import Download, Piece
from pkb.sources.imap.failures import unless_refused
from pkb.sources.imap.folder_state import Contents, Facts, Stamp, Wanted
from pkb.sources.imap.folders import INBOX, Counters, Folder, Folders, Place
from pkb.sources.imap.watching import InboxWatcher
from pkb.sources.mail_account import MailAccount
from pkb.sources.remote import Account, is_within

_MESSAGE_IN_URL = re.compile(r"(.+);UIDVALIDITY=([0-9]+)/;UID=([0-9]+)")
_MESSAGE_PATH = re.compile(r"(.+)/([0-9]{1,10})-([1-9][0-9]{0,9})\.eml")
_CHUNK_BYTES = 4 * 2**20


class Imap(MailAccount):
    def __init__(self, name: str, settings: SourceSettings) -> None:
        super().__init__(name, settings)
        self._account = Account(name, settings)
        self.budget = Budget(name, f"{self._account.user}@{self._account.host}", lambda: self.settings.daily_mb)
        self._connection = ImapConnection(self._account, self.budget)
        self._folders = Folders(self._account, lambda: self.guards)
        self._contents: dict[Place, Contents] = {}

    @property
    def location(self) -> str:
        return f"{self._account.scheme}://{self._authority}/{quote(self._folders.root)}"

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
        return f"{match[1]}/{match[2]}-{match[3]}.eml" if match and is_within(match[1], self._folders.root) else None

    def listing(self, under: str = "") -> Iterator[File | Skipped]:
        under = under.strip("/")
        for folder in self._connection.run(self._folders.list).values():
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
        known: dict[Place, Contents] = defaultdict(Contents)
        for folder, (counters, checksum) in json.loads(checkpoint or "{}").items():
            stamp = Stamp(Counters(*counters), checksum)
            known[Place(folder, stamp.counters.validity)].stamp = stamp
        for file in files:
            place, uid = self._parse(file.path)
            known[place].remember(uid, Facts(file.size, file.modified, file.identity), file.flags or ())
        self._contents = dict(known)

    def watch(self, stop: Event) -> Iterator[set[str]]:
        watcher = InboxWatcher(ImapConnection(self._account, self.budget, is_spare=True), self._folder_to_idle_on, stop)
        return watcher.changes(self.settings.refresh_seconds)

    def chunks(self, path: str) -> Iterator[bytes]:
        self.guards.check_readable(path)
        place, uid = self._parse(path)
        for offset in count(0, _CHUNK_BYTES):
            sizes = {uid: max(0, self._size(place, uid) - offset)}
            download = Download(self._folders, self.budget, place, sizes, Piece(offset, _CHUNK_BYTES))
            self._connection.run(download.go_on)
            if uid not in download.bodies:
                is_there = self._connection.run(partial(self._is_there, place, uid))
                raise Refused(self._withheld) if is_there else self.not_found(path)
            yield download.bodies[uid]
            # The size that a server states may be an estimate, so only a short chunk marks the end.
            if len(download.bodies[uid]) != _CHUNK_BYTES:
                return

    def read_many(self, paths: Sequence[str]) -> dict[str, bytes]:
        """After a failure it gives what has come, if anything has."""
        found: dict[str, bytes] = {}
        for place, batch in self._by_place(paths).items():
            download = Download(self._folders, self.budget, place, {uid: self._size(place, uid) for uid in batch})
            try:
                self._connection.run(download.go_on)
            except Unavailable:
                if not (found or download.bodies):
                    raise
                break
            finally:
                found |= {batch[uid]: body for uid, body in download.bodies.items()}
        return found

    def message_ids(self, paths: Sequence[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        for place, batch in self._by_place(paths).items():
            ids = self._connection.run(partial(self._message_ids, place, list(batch)))
            found |= {batch[uid]: message_id for uid, message_id in ids.items()}
        return found

    def check_login(self, token: str | None = None) -> None:
        """With an access token, in place of what is stored."""
        self._account.token_to_try = token
        self._connection.run(IMAPClient.list_folders)

    def close(self) -> None:
        self._account.closed.set()
        self._connection.close()

    def _parse(self, path: str) -> tuple[Place, int]:
        if match := _MESSAGE_PATH.fullmatch(path):
            return Place(match[1], int(match[2])), int(match[3])
        raise self.not_found(path)

    def _by_place(self, paths: Sequence[str]) -> dict[Place, dict[int, str]]:
        batches: dict[Place, dict[int, str]] = defaultdict(dict)
        for path in paths:
            self.guards.check_readable(path)
            if _MESSAGE_PATH.fullmatch(path):
                place, uid = self._parse(path)
                batches[place][uid] = path
        return batches

    @property
    def _withheld(self) -> str:
        return f"{self._account.server} lists this message, but does not give it out. It is asked for again later."

    def _folder_to_idle_on(self) -> Folder | None:
        """None unless the first connection is logged in, so that a refused login is not tried twice."""
        return self._folders.by_path.get(self._folders.root or INBOX) if self._connection.can_idle else None

    def _files_in(self, folder: Folder) -> Iterator[File | Skipped]:
        """Each batch as soon as it is known, so that an interrupted listing is not lost."""
        if not (opened := self._connection.run(partial(self._refresh, folder.path))):
            return
        place, contents = opened
        flags = contents.flags
        for batch in from_the_end(sorted(flags)):
            if not all(uid in contents.facts for uid in batch):
                self._connection.run(partial(self._ask_for_facts, place, contents, batch))
            for uid in batch:
                version = f"{place.validity}-{uid}"
                path = f"{folder.path}/{version}.eml"
                if not (facts := contents.facts.get(uid)):
                    yield Skipped(path, self._withheld, temporary=True)
                    continue
                size, received, identity = facts
                label = folder.label if identity else None  # Only Gmail has either.
                yield File(path, version, size, received, flags=flags[uid], identity=identity, label=label)

    def _refresh(self, folder: str, client: IMAPClient) -> tuple[Place, Contents] | None:
        if not (counters := self._folders.examine(folder, client)):
            return None
        place = Place(folder, counters.validity)
        contents = self._contents.get(place) or Contents()
        others = self._folders.by_path.keys() - {folder}
        self._contents = {other: known for other, known in self._contents.items() if other.folder in others}
        self._contents[place] = contents
        contents.refresh(client, counters, Wanted(self.settings.junk, self._folders.excluded_labels))
        return place, contents

    def _ask_for_facts(self, place: Place, contents: Contents, uids: Sequence[int], client: IMAPClient) -> None:
        if self._folders.open(place, client):
            contents.ask_for_facts(client, [uid for uid in uids if uid not in contents.facts])

    def _message_ids(self, place: Place, uids: list[int], client: IMAPClient) -> dict[int, str]:
        found = {}
        with unless_refused():
            for uid, answer in fetch(client, uids, ["ENVELOPE"]) if self._folders.open(place, client) else ():
                envelope = answer.get(b"ENVELOPE")
                if envelope and (ids := headers.message_ids(envelope.message_id or b"")):
                    found[uid] = ids[0]
        return found

    def _is_there(self, place: Place, uid: int, client: IMAPClient) -> bool:
        return self._folders.open(place, client) and uid in client.search(["UID", uid])

    def _size(self, place: Place, uid: int) -> int:
        """0 where it is not known."""
        facts = self._contents.get(place, Contents()).facts.get(uid)
        return facts.size if facts else 0
