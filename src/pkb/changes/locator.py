"""Translates the ids and titles that a caller gives into paths in one note store, and paths back into ids."""

from contextlib import suppress

from pkb.changes import daily, names
from pkb.changes.draft import Draft
from pkb.errors import Forbidden, InvalidInput, NotFound, PkbError
from pkb.index.index import Index
from pkb.notices import join_notices
from pkb.sources.base import NoteStore


class Locator:
    def __init__(self, index: Index, store: NoteStore) -> None:
        self._index = index
        self._sources = index.sources
        self._store = store

    def id_of(self, path: str) -> str:
        return self._sources.id_of(self._store.name, path)

    def without_source(self, id: str) -> str:
        """Returns an id without the prefix that names its source."""
        names.check_name(id)
        _, name = self._sources.locate(id)
        return name

    def is_daily(self, id: str) -> bool:
        """Whether `id` is like `daily:today`. `notes:daily:x.md` is not: it names a file called `daily:x.md`."""
        name = self.without_source(id)
        return name.startswith(daily.PREFIX) and (name == id or daily.is_daily_id(name))

    def path_of(self, id: str) -> str:
        """Returns the path that `id` names, whether or not it exists."""
        name = self.without_source(id)
        return daily.daily_path(self._store, name) if self.is_daily(id) else name

    def existing_path(self, draft: Draft, id: str) -> str:
        """Returns the path of the existing file that `id` names, or raises `not_found`."""
        if path := names.existing_file(draft, self.path_of(id).rstrip("/")):
            return path
        raise self.not_found(draft, id)

    def new_name(self, name: str) -> str:
        """Returns the name of a new file without its source's prefix. Refuses the prefix of another source."""
        source = self._sources.named_by(name)
        if source is None:
            return name
        if source is not self._store:
            raise Forbidden(
                f"{name[:200]!r} is in the source {source.name!r}, and nothing moves there from {self._store.name!r}, "
                "since a change belongs to one source. Copy it there, and then `delete` the original: a note with "
                "`fetch` and `write`, and any other file with `attach`. A script must `await commit()` before it "
                "deletes. Links to the original are not rewritten."
            )
        return name.partition(":")[2]

    def move_destination(self, to: str) -> str:
        """Returns the destination that the `to` of a move names. `work:` alone is the top of that source."""
        names.check_name(to)
        name = self.new_name(to) or "/"
        return daily.daily_path(self._store, name) if name.startswith(daily.PREFIX) else name

    def path_for_write(self, draft: Draft, title: str) -> str:
        """Returns the path that `write` uses for this title."""
        name = self.new_name(title)
        if name.startswith(daily.PREFIX):
            with suppress(InvalidInput):  # "daily: stand-up" is a title like any other.
                return draft.spelling(daily.daily_path(self._store, name))
        return names.note_path(draft, name)

    def daily_namesakes_notice(self, path: str) -> str | None:
        def look_up() -> str | None:
            with self._index.snapshot(fresh=False) as snapshot:
                return daily.namesakes_notice(snapshot, self._store, path)

        self._index.read_written_notes(self._store)
        return self._index.with_recovery(look_up)

    def not_found(self, draft: Draft, id: str) -> PkbError:
        """Returns the error for an id that names no file, with the likely cause or with similar ids.

        Raises instead if a folder above it cannot be listed.
        """
        name = self.path_of(id).rstrip("/")
        if names.is_folder(draft, name):
            return InvalidInput(f"{id!r} is a folder. Name one file in it.")
        if self.is_daily(id):
            missing = f"The daily note {name!r} does not exist yet. An `append` creates it."
            return NotFound(join_notices(missing, self.daily_namesakes_notice(name)), missing_id=self.id_of(name))
        spelled = [self.id_of(path) for path in map(draft.spelling, (name, f"{name}.md")) if draft.exists(path)]
        with self._index.snapshot(fresh=False) as snapshot:
            if (item := snapshot.items.get(id)) and item.span:
                return InvalidInput(f"{id!r} is one item of the file {item.path!r}, and cannot be changed by itself.")
            snapshot.check_reachable(self._store.name, name)
            near = ", ".join(map(repr, dict.fromkeys([*spelled, *snapshot.similar_ids(name)])))
        advice = f"Did you mean {near}?" if near else "Find it with `search`, or create it with `write`."
        return NotFound(f"Nothing has the id {id!r}, and a change needs the exact one. {advice}", missing_id=id)
