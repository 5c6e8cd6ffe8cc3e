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
from pkb.sources.base import File, Skipped, is_within
from pkb.sources.budget import DownloadBudget
from pkb.sources.imap.commands import batches_from_end, fetch
from pkb.sources.imap.connection import ImapConnection, Refused
from pkb.sources.imap.download import BodyDownload, ByteRange
from pkb.sources.imap.failures import ignoring_refusal
from pkb.sources.imap.folder_state import FolderState, MessageFacts, MessageFilter, SyncPoint
from pkb.sources.imap.folders import INBOX, FolderCounters, ImapFolder, ImapFolders, UidSpace
from pkb.sources.imap.watching import InboxWatcher
from pkb.sources.mail_account import MailAccount
from pkb.sources.remote import Account

_MESSAGE_IN_URL = re.compile(r"(.+);UIDVALIDITY=([0-9]+)/;UID=([0-9]+)")
_MESSAGE_PATH = re.compile(r"(.+)/([0-9]{1,10})-([1-9][0-9]{0,9})\.eml")
_CHUNK_BYTES = 4 * 2**20


class Imap(MailAccount):
    def __init__(self, name: str, settings: SourceSettings) -> None:
        super().__init__(name, settings)
        self._account = Account(name, settings)
        self.budget = DownloadBudget(name, f"{self._account.user}@{self._account.host}", lambda: self.settings.daily_mb)
        self._connection = ImapConnection(self._account, self.budget)
        self._folders = ImapFolders(self._account, lambda: self.guards)
        self._states: dict[UidSpace, FolderState] = {}

    @property
    def location(self) -> str:
        return f"{self._account.scheme}://{self._authority}/{quote(self._folders.root)}"

    @property
    def _authority(self) -> str:
        return f"{quote(self._account.user, safe='')}@{self._account.server}"

    def url(self, path: str) -> str:
        space, uid = self._parse(path)
        return f"{self.url_root}{quote(space.folder)};UIDVALIDITY={space.validity}/;UID={uid}"

    @property
    def url_root(self) -> str:
        return f"imap://{self._authority}/"

    def path_at(self, url: str) -> str | None:
        match = _MESSAGE_IN_URL.fullmatch(super().path_at(url) or "")
        if not match:
            return None
        folder, validity, uid = match.groups()
        return f"{folder}/{validity}-{uid}.eml" if is_within(folder, self._folders.root) else None

    def listing(self, under: str = "") -> Iterator[File | Skipped]:
        under = under.strip("/")
        for folder in self._connection.run(self._folders.list).values():
            # `under` may name a folder, or one message in a folder.
            if not (is_within(folder.path, under) or folder.path == under.rpartition("/")[0]):
                continue
            try:
                for file in self._files_in(folder):
                    if self.should_list(file.path, under):
                        yield file
            except Refused as error:
                yield Skipped(folder.path, str(error), temporary=True)

    def checkpoint(self) -> str:
        known = self._states.copy().items()
        return json.dumps({space.folder: state.sync_point for space, state in known if state.sync_point})

    def resume(self, files: Iterable[File], checkpoint: str | None) -> None:
        known: dict[UidSpace, FolderState] = defaultdict(FolderState)
        for folder, (counters, checksum) in json.loads(checkpoint or "{}").items():
            sync_point = SyncPoint(FolderCounters(*counters), checksum)
            known[UidSpace(folder, sync_point.counters.validity)].sync_point = sync_point
        for file in files:
            space, uid = self._parse(file.path)
            known[space].remember(uid, MessageFacts(file.size, file.modified, file.identity), file.flags or ())
        self._states = dict(known)

    def watch(self, stop: Event) -> Iterator[set[str]]:
        watcher = InboxWatcher(ImapConnection(self._account, self.budget, is_spare=True), self._folder_to_idle_on, stop)
        return watcher.changes(self.settings.refresh_seconds)

    def chunks(self, path: str) -> Iterator[bytes]:
        self.guards.check_readable(path)
        space, uid = self._parse(path)
        for offset in count(0, _CHUNK_BYTES):
            sizes = {uid: max(0, self._size(space, uid) - offset)}
            download = BodyDownload(self._folders, self.budget, space, sizes, ByteRange(offset, _CHUNK_BYTES))
            self._connection.run(download.fetch_missing)
            if uid not in download.bodies:
                exists = self._connection.run(partial(self._exists, space, uid))
                raise Refused(self._withheld_reason) if exists else self.not_found(path)
            yield download.bodies[uid]
            # The size that a server states may be an estimate, so only a short chunk marks the end.
            if len(download.bodies[uid]) != _CHUNK_BYTES:
                return

    def read_many(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Downloads several messages. After a failure it returns those that have arrived, if any has."""
        found: dict[str, bytes] = {}
        for space, batch in self._by_uid_space(paths).items():
            download = BodyDownload(self._folders, self.budget, space, {uid: self._size(space, uid) for uid in batch})
            try:
                self._connection.run(download.fetch_missing)
            except Unavailable:
                if not (found or download.bodies):
                    raise
                break
            finally:
                found |= {batch[uid]: body for uid, body in download.bodies.items()}
        return found

    def message_ids(self, paths: Sequence[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        for space, batch in self._by_uid_space(paths).items():
            ids = self._connection.run(partial(self._message_ids, space, list(batch)))
            found |= {batch[uid]: message_id for uid, message_id in ids.items()}
        return found

    def check_login(self, token: str | None = None) -> None:
        """Logs in and lists the folders. If an access `token` is given, it is used in place of the stored login."""
        self._account.token_to_try = token
        self._connection.run(IMAPClient.list_folders)

    def close(self) -> None:
        self._account.closed.set()
        self._connection.close()

    def _parse(self, path: str) -> tuple[UidSpace, int]:
        if match := _MESSAGE_PATH.fullmatch(path):
            folder, validity, uid = match.groups()
            return UidSpace(folder, int(validity)), int(uid)
        raise self.not_found(path)

    def _by_uid_space(self, paths: Sequence[str]) -> dict[UidSpace, dict[int, str]]:
        """Groups paths by their folder, and within each by UID. A path that names no message is left out."""
        batches: dict[UidSpace, dict[int, str]] = defaultdict(dict)
        for path in paths:
            self.guards.check_readable(path)
            if _MESSAGE_PATH.fullmatch(path):
                space, uid = self._parse(path)
                batches[space][uid] = path
        return batches

    @property
    def _withheld_reason(self) -> str:
        return f"{self._account.server} lists this message, but does not give it out. It is asked for again later."

    def _folder_to_idle_on(self) -> ImapFolder | None:
        """Returns the folder to watch with IDLE, which is the inbox unless the source names another.

        It is None until the main connection has logged in, so that a refused login is not tried twice.
        """
        return self._folders.by_path.get(self._folders.root or INBOX) if self._connection.can_idle else None

    def _files_in(self, folder: ImapFolder) -> Iterator[File | Skipped]:
        """Yields a folder's messages, each batch as soon as it is known, so that an interrupted listing is not lost."""
        if not (opened := self._connection.run(partial(self._refresh, folder.path))):
            return
        space, state = opened
        flags = state.flags
        for batch in batches_from_end(sorted(flags)):
            if not all(uid in state.facts for uid in batch):
                self._connection.run(partial(self._fetch_facts, space, state, batch))
            for uid in batch:
                version = f"{space.validity}-{uid}"
                path = f"{folder.path}/{version}.eml"
                if not (facts := state.facts.get(uid)):
                    yield Skipped(path, self._withheld_reason, temporary=True)
                    continue
                label = folder.label if facts.identity else None  # Only Gmail has either.
                yield File(
                    path, version, facts.size, facts.received, flags=flags[uid], identity=facts.identity, label=label
                )

    def _refresh(self, folder: str, client: IMAPClient) -> tuple[UidSpace, FolderState] | None:
        """Updates and returns the state of one folder, or None if it has gone. Deleted folders are forgotten."""
        if not (counters := self._folders.examine(folder, client)):
            return None
        space = UidSpace(folder, counters.validity)
        state = self._states.get(space) or FolderState()
        others = self._folders.by_path.keys() - {folder}
        self._states = {other: known for other, known in self._states.items() if other.folder in others}
        self._states[space] = state
        state.refresh(client, counters, MessageFilter(self.settings.junk, self._folders.excluded_labels))
        return space, state

    def _fetch_facts(self, space: UidSpace, state: FolderState, uids: Sequence[int], client: IMAPClient) -> None:
        if self._folders.open(space, client):
            state.fetch_facts(client, [uid for uid in uids if uid not in state.facts])

    def _message_ids(self, space: UidSpace, uids: list[int], client: IMAPClient) -> dict[int, str]:
        found = {}
        with ignoring_refusal():
            if not self._folders.open(space, client):
                return {}
            for uid, answer in fetch(client, uids, ["ENVELOPE"]):
                envelope = answer.get(b"ENVELOPE")
                if envelope and (ids := headers.message_ids(envelope.message_id or b"")):
                    found[uid] = ids[0]
        return found

    def _exists(self, space: UidSpace, uid: int, client: IMAPClient) -> bool:
        return self._folders.open(space, client) and uid in client.search(["UID", uid])

    def _size(self, space: UidSpace, uid: int) -> int:
        """Returns a message's size as it was listed, or 0 if that is not known."""
        facts = self._states.get(space, FolderState()).facts.get(uid)
        return facts.size if facts else 0
