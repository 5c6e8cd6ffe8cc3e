"""The histories of all sources that hold notes: listing, finding and erasing their changes."""

from functools import partial
from pathlib import Path

from pkb.changes import names
from pkb.changes.draft import Draft
from pkb.changes.journal import Journal
from pkb.changes.locator import Locator
from pkb.changes.lost_histories import lost_histories_notice, lost_history
from pkb.changes.past import Past, list_changes, no_such_change
from pkb.errors import Forbidden, InvalidInput, PkbError
from pkb.index.index import Index
from pkb.model import History
from pkb.sources.base import NoteStore, Source
from pkb.state.database import Database


class Histories:
    def __init__(self, index: Index, state: Database) -> None:
        self._index = index
        self._sources = sources = index.sources
        self._journals: dict[Source, Journal] = {}
        for store in sources.note_stores:
            prefix = "" if store is sources.first else f"{store.name}:"
            self._journals[store] = Journal(store, state, index.config, prefix, partial(index.refresh, store))

    def journal(self, store: NoteStore) -> Journal:
        return self._journals[store]

    def history(self, id: str | None, change: str | None, cursor: str | None) -> History:
        if not self._journals:
            return History(changes=[])
        self._index.renew_guards()
        store, path = self._remembered(id) if id else (None, None)
        if store and path:
            store.guards.check_readable(path)
        if change:
            changed, number = self.locate(change)
            if store not in (None, changed):
                raise InvalidInput(f"Change {change} is of the source {changed.name!r}, and {id!r} is not.")
            return self._past(changed).diff(number, path, cursor, self._index.config.limits.page_chars)
        stores = [store] if store else filter(self._sources.is_writable, self._sources.note_stores)
        return list_changes(list(map(self._past, stores)), path, cursor)

    def locate(self, change: str) -> tuple[NoteStore, int]:
        """Sources that share the first one's database number their changes together, so their names may be left out."""
        name, _, digits = change.strip().rpartition(":")
        if not (digits.isascii() and digits.isdigit() and len(digits) < 18):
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

    def remembers(self, id: str) -> bool:
        """Whether it is a whole source, as `work:`, or a file of exactly this id has a past."""
        try:
            store, path = self._remembered(id)
            return not path or bool(self.journal(store).log.past_of(path))
        except PkbError:
            return False

    def purge(self, id: str) -> int:
        """Erase a file's past, even an excluded one's. Gives the number of changes that it was part of."""
        journal = self.journal(self._store_of(id))
        with journal.write_lock():
            store, path = self._remembered(id)
            if not path:
                raise InvalidInput(f"{id!r} is a whole source. Name one file in it.")
            traces = journal.log.past_of(path)
            journal.log.erase(traces)
        self._index.purge(store, [path, f"{path}.md"])
        return len({trace.change for trace in traces})

    def lost(self) -> str | None:
        """A notice, if some history has lost its folder."""
        folder = self._sources.first.settings.folder
        return lost_histories_notice(self._first.log, folder) if folder else None

    def adopt(self, folder: str | Path) -> int:
        """Gives the number of its changes."""
        journal = self._first
        if not journal.store.settings.folder:
            raise InvalidInput(f"Only a folder can take over a history, and {journal.store.name!r} is none.")
        with journal.write_lock():
            store, changes = lost_history(journal.log, folder)
            journal.log.take_over(store)
        journal.recover()
        return changes

    def forget(self, folder: str | Path) -> int:
        store, changes = lost_history(self._first.log, folder)
        self._first.log.erase_store(store)
        return changes

    @property
    def of_writable_sources(self) -> list[Journal]:
        return [journal for store, journal in self._journals.items() if self._sources.is_writable(store)]

    @property
    def _first(self) -> Journal:
        return self.journal(_as_note_store(self._sources.first))

    def _past(self, store: NoteStore) -> Past:
        return Past(store, self.journal(store).log, Locator(self._index, store).id_of)

    def _store_of(self, id: str) -> NoteStore:
        names.check_name(id)
        if id.startswith("mail:"):
            raise Forbidden(f"{id[:200]!r} can only be read, so it has no history.")
        return _as_note_store(self._sources.locate(id)[0])

    def _remembered(self, id: str) -> tuple[NoteStore, str | None]:
        """The path of a file that may be gone by now. None for a whole source."""
        store = self._store_of(id)
        name = Locator(self._index, store).path(id)
        if not name:
            return store, None
        for path in (name, f"{name}.md"):
            if self.journal(store).log.past_of(path):
                return store, path
        return store, name if store.guards.hides(name) else names.note_path(Draft(store), name)


def _as_note_store(source: Source) -> NoteStore:
    if not isinstance(source, NoteStore):
        raise Forbidden(f"The source {source.name!r} can only be read, so it has no history.")
    return source
