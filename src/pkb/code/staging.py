"""The knowledge base as one script sees it: its edits are staged in a draft, which its reads see."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import Field

from pkb.changes.draft import Draft
from pkb.code.capabilities import bind_arguments
from pkb.code.stored import StoredModel
from pkb.errors import Conflict, Forbidden, InvalidInput, NotFound, PkbError
from pkb.index.search.query import parse_query
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Changed, Derived, Fetched, Result
from pkb.operations import Operation
from pkb.principal import require
from pkb.reading.status import completeness_notice
from pkb.sources.base import NoteStore

Versions = dict[str, str | None]
"""The version at which a script has read each note. None if it found no such note."""

INDEX_SECONDS = 15
_EXHAUSTIVE_READS = ("sql", "grep", "read_base")
_WRITES_OF_ONE_NOTE = ("write", "edit", "delete")
_WRITES_OF_MANY_NOTES = ("move", "rename", "attach", "undo")
_MOST_NOTICES = 10
_PAGE_CHARS = 4_000_000
"""A script gets large pages, since its results do not fill a model's context."""
_INCOMPLETE = "The index was incomplete, so `{}` may have missed items. Run the script again when `status` is done."


class StagingState(StoredModel):
    changes: list[str] = Field(default_factory=list)
    """The changes that the script has committed."""
    notices: list[str] = Field(default_factory=list)
    """Notices of its calls. They go into the outcome, since a script seldom returns one."""
    fetched: Versions = Field(default_factory=dict)
    """The version at which the script read each note, by id."""
    outdated: set[str] = Field(default_factory=set)
    """Notes that had changed since they were fetched. Only 0.1.0 stores any."""
    draft: bytes | None = None
    """The dump of the draft, while the script is suspended."""
    source: str | None = None
    """The source of that draft. None is the first."""
    paths_to_check: list[str] = Field(default_factory=list, alias="remarked")
    """The staged notes whose writing or deletion gave a notice, such as of a broken link."""
    earlier_drafts: dict[str, bytes] = Field(default_factory=dict, alias="previewed")
    """In a dry run, the dumped drafts of the other sources that it has edited, by source."""
    may_switch_source: bool = Field(default=False, alias="may_turn")
    """In a dry run, whether the script has called `commit()` since its last edit."""


class Staging:
    """Performs a script's operations. A note that the script has read can be changed only if no one else has since."""

    def __init__(self, kb: KnowledgeBase, state: StagingState, dry_run: bool) -> None:
        self._kb = kb
        self._state = state
        self._dry_run = dry_run
        self._draft: Draft | None = None
        """Made at the first edit, which decides its source. An empty draft is false."""
        self._refetchable = set(state.fetched)
        """The notes whose recorded version is replaced when the script next fetches them whole."""

    @property
    def staged_ids(self) -> list[str]:
        return self._ids_in(self._draft) if self._draft else []

    @property
    def changes(self) -> Sequence[str]:
        return self._state.changes

    @property
    def notices(self) -> Sequence[str]:
        return self._state.notices

    @property
    def fetched(self) -> Mapping[str, str | None]:
        return self._state.fetched

    def dump(self) -> StagingState:
        self._state.draft = self._draft.dump() if self._draft else None
        self._state.source = self._draft.store.name if self._draft else None
        return self._state

    def restore(self) -> None:
        """Loads the draft of a suspended script. That fails if its source is gone, or can no longer be written."""
        for id in self._state.outdated:
            self._state.fetched[id] = "outdated"  # No note has this version, so a change to it is refused.
        self._state.outdated = set()
        if self._state.draft:
            self._open_draft(self._state.draft, self._state.source)

    def perform(self, operation: Operation, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        require(operation.scope)
        names = [parameter.name for parameter in operation.parameters]
        arguments = operation.validate(bind_arguments(operation.name, names, args, kwargs))
        if operation.name == "fetch":
            return self._fetch(arguments).as_json()
        if operation.name in _EXHAUSTIVE_READS:
            self._wait_for_index(operation.name)
            page: Derived = getattr(self._view(), operation.name)(**arguments, page_chars=_PAGE_CHARS)
            self._add_notice(page.notice)
            return page.as_json()
        if operation.name == "summarize":
            with suppress(InvalidInput):  # An attachment without text still has a thread.
                self._record_item(self._view().whole(arguments["id"]), is_whole=True)
        result: Result = getattr(self._view(arguments.get("id")), operation.name)(**arguments)
        if operation.effect != "reads":
            self._state.may_switch_source = False
            self._keep_write_notice(operation.name, result)
        elif isinstance(result, Derived):
            self._keep_caveats(operation.name, result)
        return result.as_json()

    def matches(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[dict[str, Any]]:
        require("read")
        arguments = bind_arguments("matches", ["query"], args, kwargs)
        query = arguments.pop("query", "")
        if not isinstance(query, str) or arguments:
            raise InvalidInput("matches(query) takes one string.")
        self._wait_for_index("matches")
        self._add_completeness_notice()
        self._add_notice(parse_query(query, self._kb.config.limits.query_chars).notice)
        return [item.as_json() for item in self._kb.matches(query)]

    def commit(self) -> dict[str, Any]:
        self._add_breakage_notices()
        if self._dry_run:
            self._state.may_switch_source = True
            return {}
        # A script that catches a failed commit goes on from the notes as they are.
        draft, self._draft = self._draft, None
        if draft is None:
            return {}
        try:
            change = self._kb.commit(draft, "script")
        except (Conflict, Forbidden) as error:
            self.allow_refetching()
            raise type(error)(f"{error} {discard_notice(self._ids_in(draft))}") from error
        for path, version in draft.versions_after_commit(self._fetched_by_path(draft)).items():
            self._state.fetched[self._id_in(draft, path)] = version
        if change:
            self._state.changes.append(change)
        return Changed(change=change).as_json()

    def diff(self) -> str:
        drafts = [self._kb.new_draft(dumped, source) for source, dumped in self._state.earlier_drafts.items()]
        if self._draft:
            drafts.append(self._draft)
        return "".join(draft.diff(partial(self._id_in, draft)) for draft in drafts)

    def allow_refetching(self) -> None:
        """Lets the script go on from newer versions of its notes, as it may after a program or a refused commit."""
        self._refetchable = set(self._state.fetched)

    def _view(self, id: str | None = None) -> KnowledgeBase:
        """The base with the staged edits. A dry run has committed nothing, so `id` may be in an earlier draft."""
        draft = self._draft
        if id and self._state.earlier_drafts:
            source, _ = self._kb.index.sources.locate(id)
            if source.name in self._state.earlier_drafts:
                draft = self._kb.new_draft(self._state.earlier_drafts[source.name], source.name)
        return self._kb.staged(draft, self._draft_for)

    def _draft_for(self, store: NoteStore) -> Draft:
        """The draft in which an edit of that store is staged. A draft belongs to one source."""
        if self._draft is not None and self._draft.store is store:
            return self._draft
        if self._draft:
            if not self._state.may_switch_source:
                raise Forbidden(
                    f"A change belongs to one source, and this script has staged edits in {self._draft.store.name!r}. "
                    f"Call `await commit()` first, and then change {store.name!r}."
                )
            self._state.earlier_drafts[self._draft.store.name] = self._draft.dump()
        return self._open_draft(self._state.earlier_drafts.pop(store.name, None), store.name)

    def _open_draft(self, dumped: bytes | None, source: str | None) -> Draft:
        self._draft = self._kb.new_draft(dumped, source)
        self._draft.expect(self._fetched_by_path(self._draft))
        return self._draft

    def _id_in(self, draft: Draft, path: str) -> str:
        return self._kb.index.sources.id_of(draft.store.name, path)

    def _ids_in(self, draft: Draft) -> list[str]:
        return [self._id_in(draft, path) for path in draft.paths]

    def _fetch(self, arguments: dict[str, Any]) -> Fetched:
        id, version = arguments["id"], arguments["version"]
        is_whole = not any(arguments[part] for part in ("section", "page", "cursor"))
        view = self._view(id)
        if version:
            return view.whole(id, version) if is_whole else view.fetch(**arguments)
        try:
            item = view.fetch(**arguments)
        except NotFound:
            if is_whole:
                self._record_absence(id)
            raise
        # A script that got only the first page, and wrote that back, would cut the note.
        if item.next_cursor and is_whole:
            item = view.whole(item.id)
        self._record_item(item, is_whole)
        return item

    def _record_item(self, item: Fetched, is_whole: bool) -> None:
        if item.metadata["kind"] == "note":
            self._record_version(item.id, item.version, is_whole)

    def _record_absence(self, name: str) -> None:
        """Records that the note which `write(name)` would create was not there."""
        with suppress(PkbError):
            id = self._kb.router.editor_for_new(name).check_writable(name, overwrite=True)
            self._record_version(id, None, is_whole=True)

    def _record_version(self, id: str, version: str | None, is_whole: bool) -> None:
        """The first version that the script has read stands, since its variables may still hold that text."""
        is_refetch = is_whole and id in self._refetchable
        if id in self._state.fetched and not is_refetch:
            return
        self._refetchable.discard(id)
        self._state.fetched[id] = version
        source, path = self._kb.index.sources.locate(id)
        if self._draft is not None and source.name == self._draft.store.name:
            self._draft.expect({path: version})

    def _fetched_by_path(self, draft: Draft) -> Versions:
        """The recorded versions of the notes in the draft's source."""
        versions = {}
        for id, version in self._state.fetched.items():
            source, path = self._kb.index.sources.locate(id)
            if source.name == draft.store.name:
                versions[path] = version
        return versions

    def _wait_for_index(self, function: str) -> None:
        """Waits for an incomplete index, and adds a notice if it stays so: a script seldom looks at `indexing`."""
        deadline = time.monotonic() + INDEX_SECONDS
        notice = _INCOMPLETE.format(function)
        while notice not in self._state.notices and self._kb.progress:
            time.sleep(0.05)
            if time.monotonic() > deadline:
                self._state.notices.append(notice)

    def _keep_caveats(self, function: str, answer: Derived) -> None:
        """Keeps what the index lacks. The rest of the answer's notice is about one query, and would crowd that out."""
        if answer.indexing:
            self._add_notice(_INCOMPLETE.format(function))
        if answer.notice:
            self._add_completeness_notice()

    def _add_completeness_notice(self) -> None:
        index = self._kb.index
        self._add_notice(index.with_recovery(partial(completeness_notice, index)))

    def _keep_write_notice(self, operation: str, result: Result) -> None:
        """What the write of one note breaks is judged again at the commit, since a later edit may repair it."""
        notice = getattr(result, "notice", None)
        if notice and operation in _WRITES_OF_ONE_NOTE and self._draft:
            self._state.paths_to_check.append(self._draft.last_staged)
        elif operation in _WRITES_OF_MANY_NOTES:
            self._add_notice(notice)

    def _add_breakage_notices(self) -> None:
        paths, self._state.paths_to_check = self._state.paths_to_check, []
        for path in dict.fromkeys(paths):
            if self._draft and len(self._state.notices) <= _MOST_NOTICES:
                self._add_notice(self._kb.router.broken_links_notice(self._draft, path))

    def _add_notice(self, notice: str | None) -> None:
        notices = self._state.notices
        if not notice or notice in notices:
            return
        if len(notices) < _MOST_NOTICES:
            notices.append(notice)
        elif len(notices) == _MOST_NOTICES:
            notices.append("Further notices are left out.")


def discard_notice(ids: Sequence[str]) -> str:
    others = f" and {len(ids) - 1:,} more" if len(ids) > 1 else ""
    return f"The staged edits to {ids[0]!r}{others} were discarded."
