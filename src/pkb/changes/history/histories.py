"""Lists, finds and erases the changes of all sources that hold notes."""

import logging
from pathlib import Path

from pkb.changes import names
from pkb.changes.draft import Draft
from pkb.changes.history.file_tracking import last_departure
from pkb.changes.history.gone_files import GoneFile, gone_files, gone_notice
from pkb.changes.history.lost_histories import find_lost_history, lost_histories_notice, other_spellings
from pkb.changes.history.versions import KeptVersion, find_version
from pkb.changes.history.view import HistoryView, list_changes, no_such_change
from pkb.changes.journal import Journal
from pkb.changes.locator import Locator
from pkb.changes.notices import ONLY_NOTES_ARE_KEPT
from pkb.changes.outside.detector import ChangeDetector
from pkb.changes.outside.erasing import drop_under_other_roots, erase_all, erase_store
from pkb.errors import ConfigError, Forbidden, InvalidInput, NotFound, PkbError, Unavailable
from pkb.formats.vault_files import is_vault_text
from pkb.index.index import Index
from pkb.model import ChangeDetails, History
from pkb.notices import join_notices
from pkb.sources.base import NoteStore, Source
from pkb.state.change_log import OUTSIDE
from pkb.state.copies import copied_stores
from pkb.state.database import Database

_MOST_DIGITS = 17
"""A change number of this length always fits the database's 64-bit integers."""

logger = logging.getLogger(__name__)


class Histories:
    """Owns the journal of each note store, and the detector of its outside changes."""

    def __init__(self, index: Index, state: Database) -> None:
        self._index = index
        self._sources = sources = index.sources
        self._state = state
        self._journals = {store: Journal(store, state, index) for store in sources.note_stores}
        self._detectors = {
            store: ChangeDetector(self.journal(store).recorder) for store in sources.note_stores if not store.database
        }
        for store, detector in self._detectors.items():
            index.observe_scans(store, detector)

    def journal(self, store: NoteStore) -> Journal:
        return self._journals[store]

    def history(
        self, id: str | None, change: str | None, cursor: str | None, outside: bool, *, check_files: bool = True
    ) -> History:
        """Lists changes, or shows the diff of `change`.

        A list with `outside` first compares every note with its copy. With `check_files=False` it does not, and holds
        only the outside changes that scans have found so far.
        """
        if not self._journals:
            return History(changes=[])
        self._index.reload_settings()
        store, path = self._store_and_path(id) if id else (None, None)
        if store and path:
            store.guards.check_readable(path)
        if change:
            changed, number = self.locate(change)
            if store not in (None, changed):
                raise InvalidInput(f"Change {change} is of the source {changed.name!r}, and {id!r} is not.")
            return self._view(changed).diff(number, path, cursor, self._index.config.limits.page_chars)
        stores = [store] if store else [each for each in self._journals if outside or self._sources.is_writable(each)]
        notice = self._check_outside(stores) if outside and check_files and not cursor else None
        history = list_changes(list(map(self._view, stores)), path, cursor, outside)
        history.notice = notice
        return history

    def unkept_notice(self, id: str | None, history: History) -> str | None:
        """Returns a notice if a list with `outside` shows no outside change, and covers files that have no copy."""
        if not self._detectors or any(change.operation == OUTSIDE for change in history.changes):
            return None
        store, path = self._store_and_path(id) if id else (None, None)
        recorders = [self.journal(each).recorder for each in self._detectors if store in (None, each)]
        is_unseen = any(recorder.is_enabled and not (path and recorder.has_copy(path)) for recorder in recorders)
        is_known_note = path and history.changes and is_vault_text(path)
        return ONLY_NOTES_ARE_KEPT if is_unseen and not is_known_note else None

    def gone_files(self, name: str) -> list[GoneFile]:
        """Returns the deleted or moved files that had this name, or this end of a path."""
        named, path = self._sources.locate(name)
        files: set[GoneFile] = set()
        for store in self._journals:
            if store is named or not self._sources.named_by(name):
                files.update(gone_files(store, self._view(store), path))
        return sorted(files)

    def gone_notice(self, name: str) -> str | None:
        """Returns a notice that leads to the deleted or moved files with this name, if there are any."""
        return gone_notice(self._gone_files_for_notice(name))

    def unlisted_deletions_notice(self, name: str, history: History) -> str | None:
        """Like `gone_notice`, for only the deletions that `history` does not show."""
        shown = {change.change for change in history.changes}
        gone = self._gone_files_for_notice(name)
        return gone_notice([file for file in gone if file.is_deleted and file.change not in shown])

    def details(self, change: str) -> ChangeDetails:
        store, number = self.locate(change)
        return self._view(store).details(number, is_writable=self._sources.is_writable(store))

    def moved_to(self, id: str) -> str | None:
        """Returns the current id of a file that has been moved away from `id`, or None."""
        self._index.reload_settings()
        source, path = self._sources.locate(id)
        if not isinstance(source, NoteStore) or source.guards.why_hidden(path):
            return None
        last = last_departure(self.journal(source).log, path)
        now = last.path if last and last.origin else None
        if not now or now == path or source.guards.why_hidden(now) or not source.stat(now):
            return None
        return self._sources.id_of(source.name, now)

    def version(self, id: str, version: str) -> KeptVersion:
        store, path = self._store_and_file(id)
        store.guards.check_readable(path)
        return find_version(self.journal(store).recorder, self._view(store), path, version)

    def revision(self) -> object:
        """Returns a value that changes whenever the copies of some store's notes do."""
        return [journal.recorder.copies.revision() for journal in self._journals.values()]

    def await_copies(self, *, remote: bool) -> None:
        """Waits until the notes that scans have listed so far are copied. Remote stores count only with `remote`."""
        for store, detector in self._detectors.items():
            if remote or not store.remote:
                detector.wait()

    def close(self) -> None:
        for detector in self._detectors.values():
            detector.close()

    def locate(self, change: str) -> tuple[NoteStore, int]:
        """Returns the store and the number of a change that is named like `12` or `work:12`.

        Sources that share the first source's database number their changes together, so their names may be left out.
        """
        name, _, digits = change.strip().rpartition(":")
        if not (digits.isascii() and digits.isdigit() and len(digits) <= _MOST_DIGITS):
            raise no_such_change(change)
        journals = list(self._journals.values())
        if name:
            candidates = [journal for journal in journals if journal.store.name == name]
        else:
            candidates = [journal for journal in journals if journal.database is journals[0].database]
        for journal in candidates:
            if journal.log.get(int(digits)):
                return journal.store, int(digits)
        raise no_such_change(change)

    def has_history(self, id: str) -> bool:
        """Whether `id` is a whole source, such as `work:`, or exactly the id of a file that has a history."""
        try:
            store, path = self._store_and_path(id)
            return not path or self._has_history(store, path)
        except PkbError:
            return False

    def purge(self, id: str) -> int:
        """Erases the history of a file, even of an excluded one. Returns the number of changes that it was part of."""
        journal = self.journal(self._store_of(id))
        self._check_outside([journal.store])
        with journal.write_lock():
            store, path = self._store_and_file(id)
            journal.recorder.renew_copy(path)
            if store.settings.folder:
                drop_under_other_roots(self._state, store.settings.folder, path)
            headers = journal.log.file_history(path)
            journal.log.drop_left_alone(path, headers)
            store.erase_names({path}.union(*(header.paths for header in headers)))
            journal.log.erase(headers)
        self._index.purge(store, [path, f"{path}.md"])
        return len({header.change for header in headers})

    def notice(self) -> str | None:
        """Returns a notice if some history has lost its folder, or outside changes are not being recorded."""
        folder = self._sources.first.settings.folder
        try:
            lost = lost_histories_notice(self._first_journal.log, folder) if folder else None
        except PkbError as error:
            return str(error)
        return join_notices(lost, *(detector.problem for detector in self._detectors.values()))

    def adopt(self, folder: str | Path) -> int:
        """Gives the history of a folder that has moved to the first source. Returns the number of its changes."""
        journal = self._first_journal
        if not journal.store.settings.folder:
            raise InvalidInput(f"Only a folder can take over a history, and {journal.store.name!r} is none.")
        with journal.write_lock():
            store, changes = find_lost_history(journal.log, folder, copied_stores(journal.database))
            journal.recorder.take_over(store)
            journal.log.take_over(store)
        journal.recover()
        self._check_outside([journal.store])
        return changes

    def forget(self, folder: str | Path) -> int:
        """Erases the history and the copies of a folder that is gone. Returns the number of its changes."""
        journal = self._first_journal
        store, changes = find_lost_history(journal.log, folder, copied_stores(journal.database))
        erase_store(journal.database, store)
        journal.log.erase_store(store)
        return changes

    def erase_outside(self) -> None:
        """Erases the copies and outside changes of every source that this state has seen."""
        erase_all(self._state)

    def recover(self) -> None:
        """Finishes interrupted changes, and drops expired ones. A failure is logged, and the next write tries again."""
        for store, journal in self._journals.items():
            try:
                journal.recorder.apply_settings()
                _merge_other_spellings(journal)
                if self._sources.is_writable(store):
                    journal.recover()
            except PkbError as error:
                logger.warning("%s", error)

    @property
    def _first_journal(self) -> Journal:
        return self.journal(_as_note_store(self._sources.first))

    def _check_outside(self, stores: list[NoteStore]) -> str | None:
        """Records what other programs have changed up to now. Returns a notice about what could not be checked."""
        notices = []
        for store in stores:
            if store not in self._detectors:
                continue
            try:
                notices.append(self._detectors[store].check_now())
            except (Unavailable, ConfigError) as error:
                notices.append(f"The latest changes in {store.name!r} may be missing. {error}")
        if any(self.journal(store).recorder.is_turned_off for store in stores):
            return "No changes of other programs are kept, since `outside_history_days` is 0."
        return join_notices(*notices)

    def _has_history(self, store: NoteStore, path: str) -> bool:
        journal = self.journal(store)
        return bool(journal.log.file_history(path)) or journal.recorder.has_copy(path)

    def _store_and_file(self, id: str) -> tuple[NoteStore, str]:
        store, path = self._store_and_path(id)
        if not path:
            raise InvalidInput(f"{id!r} is a whole source. Name one file in it.")
        return store, path

    def _gone_files_for_notice(self, name: str) -> list[GoneFile]:
        try:
            return self.gone_files(name)
        except PkbError:  # A notice only adds to an answer, which must not fail with it.
            return []

    def _view(self, store: NoteStore) -> HistoryView:
        return HistoryView(store, self.journal(store).log, Locator(self._index, store).id_of)

    def _store_of(self, id: str) -> NoteStore:
        names.check_name(id)
        if id.startswith("mail:"):
            raise Forbidden(f"{id[:200]!r} can only be read, so it has no history.")
        return _as_note_store(self._sources.locate(id)[0])

    def _store_and_path(self, id: str) -> tuple[NoteStore, str | None]:
        """Resolves the id of a file that may have been moved or deleted. The path is None for a whole source."""
        store = self._store_of(id)
        name = Locator(self._index, store).path_of(id)
        if not name:
            return store, None
        for path in (name, f"{name}.md"):
            if self._has_history(store, path):
                return store, path
        is_hidden = store.guards.why_hidden(name)
        if "\\" in name and (is_hidden or not names.existing_file(Draft(store), name)):
            raise NotFound(f"Nothing is called {id!r}. {names.USE_SLASHES_ADVICE}")
        return store, name if is_hidden else names.note_path(Draft(store), name)


def _merge_other_spellings(journal: Journal) -> None:
    """Takes over the histories that were stored under another spelling of this folder's path."""
    if folder := journal.store.settings.folder:
        for store in other_spellings({*journal.log.stores(), *copied_stores(journal.database)}, folder):
            with journal.write_lock():
                journal.recorder.take_over(store)
                journal.log.take_over(store)


def _as_note_store(source: Source) -> NoteStore:
    if not isinstance(source, NoteStore):
        raise Forbidden(f"The source {source.name!r} can only be read, so it has no history.")
    return source
