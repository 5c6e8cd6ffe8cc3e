"""The operations that change notes. Each is planned in a draft, which is committed at once unless one is given."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pkb.changes import daily, moves, names
from pkb.changes.draft import Draft, version_of
from pkb.changes.edits import check_arguments, edited
from pkb.changes.journal import Journal
from pkb.changes.lost_histories import lost_histories_notice, lost_history
from pkb.changes.past import Past
from pkb.changes.relinking import relink_latecomers
from pkb.changes.task_completion import complete_task
from pkb.changes.undo import undo
from pkb.config import Config
from pkb.errors import Conflict, Forbidden, InvalidInput, NotFound, PkbError
from pkb.formats.note.note import is_markdown
from pkb.formats.table import check_is_text
from pkb.index.index import Index
from pkb.model import Changed, History, Moved, Undone, Written
from pkb.sources.base import NoteStore, content_version
from pkb.sources.obsidian import task_settings
from pkb.state.database import Database

_ATTEMPTS = 20
_Result = TypeVar("_Result", bound=Changed)


class Editor:
    def __init__(self, index: Index, state: Database, config: Config, read_only: bool = False) -> None:
        self._index = index
        self._state = state
        self._config = config
        self._read_only = read_only

    def write(
        self, title: str, body: str, overwrite: bool = False, if_version: str | None = None, draft: Draft | None = None
    ) -> Written:
        data = self._within_limit("body", body)

        def plan(draft: Draft) -> Written:
            path = self._writable(draft, title, overwrite)
            before = draft.read(path)
            _check_version(path, before, if_version)
            draft.write(path, data)
            notice = names.surprises(self._without_source(title), path) if before is None else None
            return Written(id=self._id(path), version=content_version(data), notice=notice)

        return self._run("write", plan, draft)

    def edit(
        self,
        id: str,
        action: str,
        text: str | None = None,
        find: str | None = None,
        section: str | None = None,
        key: str | None = None,
        if_version: str | None = None,
        draft: Draft | None = None,
    ) -> Written:
        for name, value in (("text", text), ("find", find), ("key", key)):
            self._within_limit(name, value or "")

        def plan(draft: Draft) -> Written:
            creates = id.startswith(daily.PREFIX) and action in ("append", "prepend")
            path = draft.spelling(self._name(id)) if creates else self._file(draft, id)
            if not is_markdown(path):
                raise Forbidden(f"{path!r} is not a Markdown note, and only those can be edited.")
            draft.store.check_writable(path)
            self._check_size(path, self._config.limits.text_mb, "text_mb")
            before = draft.read(path)
            _check_version(path, before, if_version)
            if before is None and not creates:
                raise self._not_found(draft, id)
            start = daily.new_daily_note(draft.store, id) if before is None else before
            check_is_text(path, start)
            encoding = self._store.settings.encoding
            if action == "complete_task":
                check_arguments(action, text, find, section, key)
                data, notice = complete_task(start, find or "", section, task_settings(self._store), encoding)
            else:
                data, notice = edited(start, action, text, find, section, key, encoding), None
            draft.write(path, data)
            return Written(id=self._id(path), version=content_version(data), notice=notice)

        return self._run("edit", plan, draft)

    def move(self, id: str, to: str, draft: Draft | None = None) -> Moved:
        def plan(draft: Draft) -> Moved:
            if not draft.knows_links:  # A link that the catalog lacks would be left behind.
                self._index.sync_notes()
                draft.knows_links = True
            name = self._name(id)
            path = draft.spelling(name.rstrip("/"))
            folder = names.is_same(path, name.rstrip("/")) and names.is_folder(draft, path)
            if not folder:
                path = self._file(draft, id)
            elif not name.endswith("/") and draft.exists(f"{path}.md"):
                raise InvalidInput(f"{id!r} is both a note and a folder. Say '{path}.md' or '{path}/'.")
            place = self._name(self._without_source(to))
            if folder and id.endswith("/") and not names.is_folder(draft, place.rstrip("/")):
                place = place.rstrip("/") or place  # From "Old/" to "New/" is a rename.
            new = moves.destination(draft, path, place, folder=folder)
            updated, canvases = ([], []) if new == path else moves.move(draft, self._index, path, new, folder=folder)
            notices = [None if folder else names.surprises(place, new, was=path)]
            notices.append(self._index.with_recovery(self._unread_notes))
            if canvases:
                notices.append(f"Links in a canvas are not changed, so {_listed(canvases)} may point at the old place.")
            notice = " ".join(filter(None, notices)) or None
            return Moved(id=self._id(new), updated=[self._id(note) for note in updated], notice=notice)

        self._check_allowed()
        self._index.await_notes()  # A first index takes too long for other writers to wait for it.
        return self._run("move", plan, draft)

    def delete(self, id: str, draft: Draft | None = None) -> Changed:
        def plan(draft: Draft) -> Changed:
            path = self._file(draft, id)
            self._check_size(path, self._config.limits.document_mb, "document_mb")
            draft.delete(path)
            return Changed()

        return self._run("delete", plan, draft)

    def undo(self, change: str, draft: Draft | None = None) -> Undone:
        def plan(draft: Draft) -> Undone:
            entry = Past(self._store, self._journal.log, self._id).undoable(change)
            earlier = self._index.link_graph(draft)
            restored = undo(draft, self._journal.log, entry)
            self._index.await_written(but=draft.paths)
            as_before = {path for path, merged in restored.items() if not merged}
            broken = self._index.link_graph(draft).broken_since(earlier, but=as_before)
            ids = [self._id(path) for path in sorted(restored)]
            return Undone(ids=ids, notice=f"Links in {_listed(broken)} now lead nowhere." if broken else None)

        undone = self._run("undo", plan, draft)
        if draft is None and undone.change is None:
            undone.notice = "Nothing had to change: what that change did is no longer in these files."
        return undone

    def history(self, id: str | None = None, change: str | None = None, cursor: str | None = None) -> History:
        if not isinstance(self._index.sources.first, NoteStore):
            return History(changes=[])
        self._index.renew_guards()
        past, path = Past(self._store, self._journal.log, self._id), self._remembered(id) if id else None
        if path:
            self._store.guards.check_readable(path)
        return past.diff(change, path, cursor, self._config.limits.page_chars) if change else past.changes(path, cursor)

    def remembers(self, id: str) -> bool:
        """Whether a file of exactly this id has a past."""
        try:
            return bool(self._journal.log.past_of(self._remembered(id)))
        except PkbError:
            return False

    def purge(self, id: str) -> int:
        """Erase a file's past, even an excluded one's. Gives the number of changes that it was part of."""
        self._check_allowed()
        with self._journal.write_lock():
            path = self._remembered(id)
            traces = self._journal.log.past_of(path)
            self._journal.log.erase(traces)
        self._index.purge([path, f"{path}.md"])
        return len({trace.change for trace in traces})

    def lost_histories(self) -> str | None:
        """A notice, if some history has lost its folder."""
        folder = self._index.sources.first.settings.folder
        return lost_histories_notice(self._journal.log, folder) if folder else None

    def adopt_history(self, folder: str | Path) -> int:
        """Gives the number of its changes."""
        self._check_allowed()
        if not self._store.settings.folder:
            raise InvalidInput(f"Only a folder can take over a history, and {self._store.name!r} is none.")
        with self._journal.write_lock():
            store, changes = lost_history(self._journal.log, folder)
            self._journal.log.take_over(store)
        self.recover()
        return changes

    def forget_history(self, folder: str | Path) -> int:
        self._check_allowed()
        store, changes = lost_history(self._journal.log, folder)
        self._journal.log.erase_store(store)
        return changes

    def check_writable(self, title: str, overwrite: bool = False) -> str:
        """Raise what `write` would, or give the path that it would write."""
        return self._writable(self.new_draft(), title, overwrite)

    def recover(self) -> None:
        """Finish a change that was interrupted, and drop expired ones."""
        if not isinstance(self._index.sources.first, NoteStore):
            return
        if self._journal.log.pending():
            with self._journal.write_lock():
                pass
        self._journal.log.expire()

    def new_draft(self, dumped: bytes | None = None) -> Draft:
        return Draft(self._store, dumped)

    def commit(self, draft: Draft, operation: str) -> str | None:
        if not draft:
            return None
        self._check_allowed()
        with self._write_lock():
            for path in draft.paths:  # The draft may be older than the guards.
                self._store.check_writable(path)
            if draft.moves():
                self._index.sync_notes()
                relink_latecomers(draft, self._index)
            return self._journal.commit(draft, operation)

    @property
    def _store(self) -> NoteStore:
        return self._index.sources.notes

    @cached_property
    def _journal(self) -> Journal:
        return Journal(self._store, self._state, self._config.history_days, self._index.refresh)

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        with self._journal.write_lock():
            self._index.renew_guards()
            with self._index.pause_watcher():
                yield

    def _run(self, operation: str, plan: Callable[[Draft], _Result], draft: Draft | None) -> _Result:
        self._check_allowed()
        if draft is not None:
            self._index.renew_guards()
            with draft.whole_or_not_at_all():
                return plan(draft)
        with self._write_lock():
            attempts_left = _ATTEMPTS
            while True:
                result = plan(draft := self.new_draft())
                try:
                    result.change = self._journal.commit(draft, operation)
                    return result
                except Conflict:
                    # An outside editor saved in between. Plan again from its version, which `if_version` refuses.
                    if not (attempts_left := attempts_left - 1):
                        raise

    def _writable(self, draft: Draft, title: str, overwrite: bool) -> str:
        self._check_allowed()
        path = names.note_path(draft, self._without_source(title))
        if title.startswith(daily.PREFIX):
            with suppress(InvalidInput):  # "daily: stand-up" is a title like any other.
                path = draft.spelling(self._name(title))
        draft.store.check_writable(path)
        self._check_size(path, self._config.limits.text_mb, "text_mb")
        if not overwrite and draft.read(path) is not None:
            raise Conflict(f"{path!r} exists already. Use `edit`, choose another title, or set `overwrite`.")
        return path

    def _without_source(self, name: str) -> str:
        """A new file's name may begin with that of its source, which must then be the one that is written."""
        source = self._index.sources.named_by(name)
        if source is None:
            return name
        if source is not self._store:
            raise Forbidden(
                f"{name[:200]!r} is in the source {source.name!r}, which can only be read. "
                f"Notes are written in the first source, {self._store.name!r}."
            )
        return name.partition(":")[2]

    def _name(self, id: str) -> str:
        """An id as a path in the note store, which need not exist."""
        names.check_length(id)
        if not names.is_legible(id):
            raise InvalidInput(f"{id!r} is empty, or is not text. Give a path such as 'Projects/Plan.md'.")
        if id.startswith(daily.PREFIX):
            return daily.daily_path(self._store, id)
        if not id.startswith("mail:"):
            source, path = self._index.sources.locate(id)
            if source is self._store:
                return path
        raise Forbidden(f"{id!r} can only be read. Notes are written in the first source, {self._store.name!r}.")

    def _file(self, draft: Draft, id: str) -> str:
        if path := names.existing_file(draft, self._name(id).rstrip("/")):
            return path
        raise self._not_found(draft, id)

    def _not_found(self, draft: Draft, id: str) -> PkbError:
        name = self._name(id).rstrip("/")
        if names.is_folder(draft, name):
            return InvalidInput(f"{id!r} is a folder. Name one file in it.")
        if id.startswith(daily.PREFIX):
            return NotFound(f"The daily note {name!r} does not exist yet. An `append` creates it.")
        spelled = [path for path in map(draft.spelling, (name, f"{name}.md")) if draft.exists(path)]
        with self._index.snapshot(fresh=False) as snapshot:
            if (item := snapshot.items.get(id)) and item.span:
                return InvalidInput(f"{id!r} is one item of the file {item.path!r}, and cannot be changed by itself.")
            near = ", ".join(map(repr, dict.fromkeys([*spelled, *snapshot.near_names(name)])))
        advice = f"Did you mean {near}?" if near else "Find it with `search`, or create it with `write`."
        return NotFound(f"Nothing has the id {id!r}, and a change needs the exact one. {advice}")

    def _unread_notes(self) -> str | None:
        """A notice, if a move cannot know the links of some notes."""
        with self._index.snapshot(fresh=False) as snapshot:
            failed = snapshot.files.failed(with_placeholders=True)
        notes = [file.path for file in failed if file.source == self._store.name and is_markdown(file.path)]
        return f"{_listed(notes)} could not be read, so any links there were not changed." if notes else None

    def _remembered(self, id: str) -> str:
        """The path of a file that may be gone by now."""
        name = self._name(id)
        for path in (name, f"{name}.md"):
            if self._journal.log.past_of(path):
                return path
        return name if self._store.guards.hides(name) else names.note_path(self.new_draft(), name)

    def _id(self, path: str) -> str:
        return self._index.sources.id_of(self._store.name, path)

    def _check_allowed(self) -> None:
        if self._read_only:
            raise Forbidden("The knowledge base is open read-only. Start pkb without --read-only to change notes.")

    def _check_size(self, path: str, megabytes: float, setting: str) -> None:
        if (file := self._store.stat(path)) and file.size > megabytes * 2**20:
            raise InvalidInput(f"{path!r} is over {megabytes:g} MB, too much to keep for undo. Raise limits.{setting}.")

    def _within_limit(self, name: str, text: str) -> bytes:
        if len(text) > (most := self._config.limits.body_chars):
            raise InvalidInput(
                f"`{name}` is over the limit of {most:,} characters. Split it, or raise limits.body_chars."
            )
        try:
            return text.encode()
        except UnicodeEncodeError:
            raise InvalidInput(f"`{name}` holds half of a surrogate pair, which is not text. Remove it.") from None


def _listed(paths: list[str]) -> str:
    return ", ".join(map(repr, paths[:10])) + (" and others" if len(paths) > 10 else "")


def _check_version(path: str, data: bytes | None, wanted: str | None) -> None:
    if wanted and wanted != version_of(data):
        what = "does not exist" if data is None else "has changed since that version was read"
        raise Conflict(f"{path!r} {what}, so `if_version` does not match. Fetch it again.")
