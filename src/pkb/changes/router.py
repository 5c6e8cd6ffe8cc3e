"""Routes a change to the `Editor` of the source that it belongs to, after checking that this source may be written."""

from collections.abc import Callable
from dataclasses import dataclass

from pkb.changes import names
from pkb.changes.committer import Committer
from pkb.changes.draft import Draft
from pkb.changes.editor import Editor
from pkb.changes.history.histories import Histories
from pkb.changes.notices import listed
from pkb.changes.references.broken_links import broken_links_notice
from pkb.changes.renaming.properties import has_property
from pkb.changes.renaming.tags import has_tag
from pkb.errors import Forbidden, NotFound
from pkb.formats.note.note import is_markdown
from pkb.index.index import Index
from pkb.model import Problem, Renamed, Undone
from pkb.notices import join_notices
from pkb.sources.base import NoteStore, Source
from pkb.state.change_log import Renamable

DraftFor = Callable[[NoteStore], Draft]
"""Returns the draft in which changes to that store are staged. It raises if the store must not be changed."""


@dataclass(frozen=True)
class EditRouter:
    """With `draft_for`, operations are staged in a draft. Without it, each is committed at once."""

    index: Index
    histories: Histories
    read_only: bool
    draft_for: DraftFor | None = None

    def editor_for(self, id: str) -> Editor:
        """Returns the editor for the source of an existing file."""
        self.check_not_read_only()
        names.check_name(id)
        if id.startswith("mail:"):
            raise Forbidden(f"{id[:200]!r} can only be read: pkb never changes mail.")
        source, _ = self.index.sources.locate(id)
        return self._editor(source)

    def editor_for_new(self, name: str | None) -> Editor:
        """Returns the editor for a new file: that of the source which `name` starts with, or else of the first."""
        sources = self.index.sources
        return self._editor(sources.named_by(name or "") or sources.first)

    def rename(self, what: Renamable, old: str, new: str, id: str | None) -> Renamed:
        """Without an `id`, a tag or property is renamed in the first writable source that has it."""
        if id or what == "heading":
            editor = self.editor_for(id) if id else self.editor_for_new(None)
            return editor.rename(what, old, new, id)
        self.check_not_read_only()
        self.index.reload_settings()
        sources = self.index.sources
        having = self._stores_having(what, old)
        chosen = next(filter(sources.is_writable, having), sources.first)
        renamed = self._editor(chosen).rename(what, old, new, None)
        if others := [f"{source.name}:" for source in having if source is not chosen]:
            advice = f"A change belongs to one source, so that {what} stays in {listed(others)}. Give one as `id`."
            renamed.notice = join_notices(renamed.notice, advice)
        return renamed

    def undo(self, change: str) -> Undone:
        self.check_not_read_only()
        store, number = self.histories.locate(change)
        return self._editor(store).undo(number)

    def undo_obstacles(self, change: str) -> list[Problem]:
        store, number = self.histories.locate(change)
        return self._editor(store).undo_obstacles(number)

    def new_draft(self, dumped: bytes | None, source: str | None) -> Draft:
        sources = self.index.sources
        if source and source not in sources.names:
            raise NotFound(f"There is no source {source!r}. The sources are: {', '.join(sources.names)}.")
        return Draft(sources.writable_store(sources[source] if source else sources.first), dumped)

    def broken_links_notice(self, draft: Draft, path: str) -> str | None:
        """Returns a notice about the links that the draft's change to `path` breaks, compared with the stored file."""
        before = draft.store.read_if_present(path) if path in draft and is_markdown(path) else None
        notice = broken_links_notice(draft, self.index, path, before)
        return notice and f"{self.index.sources.id_of(draft.store.name, path)}: {notice}"

    def commit(self, draft: Draft, operation: str) -> str | None:
        return self._committer(draft.store).commit(draft, operation) if draft else None

    def check_not_read_only(self) -> None:
        if self.read_only:
            raise Forbidden("The knowledge base is open read-only. Start pkb without --read-only to change notes.")

    def _stores_having(self, what: Renamable, name: str) -> list[NoteStore]:
        """Returns the stores that have this tag or property. With only one store there is no choice, and no lookup."""
        stores = self.index.sources.note_stores
        if len(stores) < 2:
            return []
        for store in filter(self.index.sources.is_writable, stores):
            self.index.sync_notes_if_missing(store)
        has = has_tag if what == "tag" else has_property
        return [store for store in stores if has(self.index, store.name, name)]

    def _editor(self, source: Source) -> Editor:
        committer = self._committer(source)
        return Editor(self.index, committer, self.draft_for(committer.store) if self.draft_for else None)

    def _committer(self, source: Source) -> Committer:
        self.check_not_read_only()
        self.index.reload_settings()
        return Committer(self.index, self.histories.journal(self.index.sources.writable_store(source)))


def stage_only_in(draft: Draft) -> DraftFor:
    """Returns a `DraftFor` that stages everything in `draft`, and refuses changes to any other source."""

    def draft_for(store: NoteStore) -> Draft:
        if store is not draft.store:
            raise Forbidden(f"This draft is of the source {draft.store.name!r}, and cannot change {store.name!r}.")
        return draft

    return draft_for
