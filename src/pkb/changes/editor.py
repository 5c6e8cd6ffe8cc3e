"""The operations that change the notes of one source. Each is a `plan` function that stages its work in a draft."""

from collections.abc import Callable
from typing import TypeVar

from pkb.changes import daily, names
from pkb.changes.attaching import FileToAttach, attach
from pkb.changes.committer import Committer
from pkb.changes.draft import Draft, version_of
from pkb.changes.editing.actions import apply_edit, check_arguments, removed_subsections_notice
from pkb.changes.editing.task_completion import complete_task
from pkb.changes.editing.templates import from_template
from pkb.changes.history.reversing import leftovers_notice, record_reverse_renames
from pkb.changes.history.undo import obstacles_to, undo
from pkb.changes.history.view import HistoryView
from pkb.changes.locator import Locator
from pkb.changes.moving import moves
from pkb.changes.notices import listed
from pkb.changes.references.broken_links import broken_links_notice, unchecked_links_notice
from pkb.changes.references.rewriter import UNREAD, Rewritten
from pkb.changes.renaming.headings import rename_heading
from pkb.changes.renaming.properties import rename_property
from pkb.changes.renaming.tags import rename_tag
from pkb.errors import Conflict, Forbidden, InvalidInput, NotFound, explained
from pkb.formats.note.note import is_markdown
from pkb.formats.table import check_is_text
from pkb.index.index import Index
from pkb.model import Attached, Changed, Deleted, Moved, Problem, Renamed, Undone, Written
from pkb.notices import join_notices
from pkb.sources.base import content_version
from pkb.sources.obsidian import task_settings
from pkb.state.change_log import Renamable

_Result = TypeVar("_Result", bound=Changed)


class Editor:
    """Stages its operations in `draft` if it is given one. Otherwise it commits each operation at once."""

    def __init__(self, index: Index, committer: Committer, draft: Draft | None = None) -> None:
        self._index = index
        self._limits = index.config.limits
        self._committer = committer
        self._store = committer.store
        self._draft = draft
        self._locator = Locator(index, self._store)

    def write(
        self, title: str, body: str | None, overwrite: bool, if_version: str | None, template: str | None
    ) -> Written:
        if body is None and not template:
            raise InvalidInput("`write` needs a `body`, or a `template`.")
        given = self._encode_checked("body", body or "")

        def plan(draft: Draft) -> Written:
            path = self._writable_path(draft, title, overwrite)
            before = draft.read(path)
            _check_version(path, before, if_version)
            data, template_notice = from_template(draft, template, path, body or "") if template else (given, None)
            draft.write(path, data)
            name_notice = self._new_name_notice(title, path) if before is None else None
            notice = join_notices(name_notice, template_notice, broken_links_notice(draft, self._index, path, before))
            return Written(id=self._locator.id_of(path), version=content_version(data), notice=notice)

        return self._run("write", plan)

    def edit(
        self,
        id: str,
        action: str,
        text: str | None,
        find: str | None,
        section: str | None,
        key: str | None,
        if_version: str | None,
    ) -> Written:
        for name, value in (("text", text), ("find", find), ("key", key)):
            self._encode_checked(name, value or "")

        def plan(draft: Draft) -> Written:
            creates = self._locator.is_daily(id) and action in ("append", "prepend")
            path = draft.spelling(self._locator.path_of(id)) if creates else self._locator.existing_path(draft, id)
            self._check_editable(path)
            before = draft.read(path)
            _check_version(path, before, if_version)
            if before is None and not creates:
                raise self._locator.not_found(draft, id)
            if before is None:
                start, template_notice = daily.new_daily_note(self._store, self._locator.without_source(id))
                creation_notice = join_notices(template_notice, self._locator.daily_namesakes_notice(path))
            else:
                start, creation_notice = before, None
            check_is_text(path, start)
            encoding = self._store.settings.encoding
            if action == "complete_task":
                check_arguments(action, text, find, section, key)
                data, notice = complete_task(start, find or "", section, task_settings(self._store), encoding)
                draft.write(path, data)
            else:
                try:
                    data = apply_edit(start, action, text, find, section, key, encoding)
                except NotFound as error:
                    if before is None:
                        raise _no_section_in_new_note(path, error) from error
                    raise
                draft.write(path, data)
                removed = removed_subsections_notice(start, data, encoding) if action == "replace_section" else None
                notice = join_notices(creation_notice, removed, broken_links_notice(draft, self._index, path, before))
            return Written(id=self._locator.id_of(path), version=content_version(data), notice=notice)

        return self._run("edit", plan)

    def move(self, id: str, to: str) -> Moved:
        place = self._locator.move_destination(to)

        def plan(draft: Draft) -> Moved:
            path, folder = self._file_or_folder(draft, id)
            wanted = place
            if folder and id.endswith("/") and not names.is_folder(draft, place.rstrip("/")):
                # From "Old/" to a "New/" that does not exist is a rename, and no move into "New/".
                wanted = place.rstrip("/") or place
            new = moves.destination(draft, path, wanted, folder=folder)
            rewritten = Rewritten([]) if new == path else moves.move(draft, self._index, path, new, folder=folder)
            name_notice = None if folder else names.name_notice_for(wanted, new, was=path)
            notice = join_notices(name_notice, self._unread_notes_notice(), rewritten.notice)
            return Moved(id=self._locator.id_of(new), updated=self._ids(rewritten.paths), notice=notice)

        return self._run_on_whole_source("move", plan)

    def rename(self, what: Renamable, old: str, new: str, id: str | None) -> Renamed:
        for name, value in (("old", old), ("new", new)):
            self._encode_checked(name, value)
        is_of_one_note = bool(id and self._locator.without_source(id))
        if what == "heading" and not is_of_one_note:
            raise InvalidInput("To rename a heading, give the `id` of its note.")

        def plan(draft: Draft) -> Renamed:
            path = self._locator.existing_path(draft, id) if id and is_of_one_note else None
            if path:
                self._check_editable(path)
            unread = self._unread_notes_notice() if what == "heading" or not path else None
            if what == "heading":
                assert path
                rewritten = rename_heading(draft, self._index, path, old, new)
            else:
                rename = rename_tag if what == "tag" else rename_property
                with explained(after=f" {unread}" if unread else "", only=NotFound):
                    rewritten = rename(draft, self._index, path, old, new)
            return Renamed(updated=self._ids(rewritten.paths), notice=join_notices(unread, rewritten.notice))

        return self._run_on_whole_source("rename", plan)

    def attach(self, original: FileToAttach, to: str | None) -> Attached:
        place = self._locator.new_name(to) if to else None

        def plan(draft: Draft) -> Attached:
            path, link, notice = attach(draft, self._index, original, place or None)
            return Attached(id=self._locator.id_of(path), link=link, notice=join_notices(notice, original.notice))

        return self._run("attach", plan)

    def delete(self, id: str) -> Deleted:
        def plan(draft: Draft) -> Deleted:
            path = self._locator.existing_path(draft, id)
            self._check_size(path, self._limits.document_mb, "document_mb")
            self._store.check_writable(path)
            before = draft.read(path)
            draft.delete(path)
            return Deleted(notice=broken_links_notice(draft, self._index, path, before))

        return self._run("delete", plan)

    def undo(self, number: int) -> Undone:
        def plan(draft: Draft) -> Undone:
            log = self._committer.log
            entry = HistoryView(self._store, log, self._locator.id_of).undoable(number)
            if entry.is_outside:
                self._committer.recorder.close_change(number)
            earlier = self._index.link_graph(self._store, draft)
            restored, moved_from, undo_notice = undo(draft, log, entry, self._locator.id_of)
            self._index.read_written_notes(self._store, but=draft.paths)
            as_before = {path for path, merged in restored.items() if not merged}
            broken = self._index.link_graph(self._store, draft).broken_since(earlier, as_before, moved_from)
            links_notice = f"Links in {listed(self._ids(broken))} now lead nowhere." if broken else None
            removes_file = not all(map(draft.exists, draft.paths))
            unchecked = unchecked_links_notice(draft, self._index) if removes_file else None
            leftovers = leftovers_notice(draft, self._index, log, entry)
            notice = join_notices(undo_notice, links_notice, unchecked, leftovers)
            record_reverse_renames(draft, log, entry)
            return Undone(ids=self._ids(sorted(restored)), notice=notice)

        undone = self._run("undo", plan)
        if self._draft is None and undone.change is None:
            undone.notice = undone.notice or "Nothing had to change: what that change did is no longer in these files."
        return undone

    def undo_obstacles(self, number: int) -> list[Problem]:
        """Returns the files that would stand in the way of undoing that change. Nothing is changed."""
        log = self._committer.log
        entry = HistoryView(self._store, log, self._locator.id_of).undoable(number)
        obstacles = obstacles_to(Draft(self._store), log, entry)
        return [Problem(id=self._locator.id_of(path), reason=str(error)) for path, error in obstacles]

    def check_writable(self, title: str, overwrite: bool) -> str:
        """Raises what `write` would raise for this title, or returns the id that it would write."""
        return self._locator.id_of(self._writable_path(Draft(self._store), title, overwrite))

    def _run(self, operation: str, plan: Callable[[Draft], _Result]) -> _Result:
        if self._draft is None:
            return self._committer.run(operation, plan)
        with self._draft.atomic():
            return plan(self._draft)

    def _run_on_whole_source(self, operation: str, plan: Callable[[Draft], _Result]) -> _Result:
        """Runs a plan that asks the catalog which notes to change.

        The catalog is brought up to date first, since the plan would miss a note that the catalog lacks.
        """

        def with_catalog(draft: Draft) -> _Result:
            if not draft.is_catalog_synced:
                self._index.sync_notes(self._store)
                draft.is_catalog_synced = True
            return plan(draft)

        self._index.sync_notes_if_missing(self._store)  # A first index takes too long for other writers to wait for it.
        return self._run(operation, with_catalog)

    def _file_or_folder(self, draft: Draft, id: str) -> tuple[str, bool]:
        """Returns the path that `id` names, and whether that is a folder."""
        name = self._locator.path_of(id)
        path = draft.spelling(name.rstrip("/"))
        if not (names.is_same_name(path, name.rstrip("/")) and names.is_folder(draft, path)):
            return self._locator.existing_path(draft, id), False
        if not name.endswith("/") and draft.exists(f"{path}.md"):
            spelled = self._locator.id_of(path)
            raise InvalidInput(f"{id!r} is both a note and a folder. Say '{spelled}.md' or '{spelled}/'.")
        return path, True

    def _writable_path(self, draft: Draft, title: str, overwrite: bool) -> str:
        path = self._locator.path_for_write(draft, title)
        self._store.check_writable(path)
        self._check_size(path, self._limits.text_mb, "text_mb")
        if not overwrite and draft.read(path) is not None:
            id = self._locator.id_of(path)
            raise Conflict(f"{id!r} exists already. Use `edit`, choose another title, or set `overwrite`.")
        return path

    def _new_name_notice(self, title: str, path: str) -> str | None:
        name = self._locator.new_name(title)
        namesakes = self._locator.daily_namesakes_notice(path) if daily.is_daily_id(name) else None
        return join_notices(names.name_notice_for(name, path), namesakes)

    def _unread_notes_notice(self) -> str | None:
        """Names the notes and folders that could not be read, since the catalog cannot know what those refer to."""

        def failed_paths() -> list[str]:
            with self._index.snapshot(fresh=False) as snapshot:
                return snapshot.failed_notes(self._store.name, with_placeholders=True)

        notes = self._ids(self._index.with_recovery(failed_paths))
        return UNREAD.format(listed(notes)) if notes else None

    def _ids(self, paths: list[str]) -> list[str]:
        return list(map(self._locator.id_of, paths))

    def _check_editable(self, path: str) -> None:
        if not is_markdown(path):
            raise Forbidden(f"{path!r} is not a Markdown note, and only those can be edited.")
        self._store.check_writable(path)
        self._check_size(path, self._limits.text_mb, "text_mb")

    def _check_size(self, path: str, megabytes: float, setting: str) -> None:
        if (file := self._store.stat(path)) and file.size > megabytes * 2**20:
            raise InvalidInput(f"{path!r} is over {megabytes:g} MB, too much to keep for undo. Raise limits.{setting}.")

    def _encode_checked(self, name: str, text: str) -> bytes:
        """Returns the argument `name` as UTF-8. Refuses one that is too long, or is not valid Unicode."""
        most = self._limits.body_chars
        if len(text) > most:
            raise InvalidInput(
                f"`{name}` is over the limit of {most:,} characters. Split it, or raise limits.body_chars."
            )
        try:
            return text.encode()
        except UnicodeEncodeError:
            raise InvalidInput(f"`{name}` holds half of a surrogate pair, which is not text. Remove it.") from None


def _no_section_in_new_note(path: str, error: NotFound) -> NotFound:
    return NotFound(
        f"The daily note {path!r} does not exist yet, and a new one would lack that section. To create the note, "
        f"leave out `section` and begin `text` with the heading. In a new daily note: {error}"
    )


def _check_version(path: str, data: bytes | None, wanted: str | None) -> None:
    if wanted and wanted != version_of(data):
        what = "does not exist" if data is None else "has changed since that version was read"
        raise Conflict(f"{path!r} {what}, so `if_version` does not match. Fetch it again.")
