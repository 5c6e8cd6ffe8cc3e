"""The knowledge base as one script sees it, with its own edits laid over the notes."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from pkb.changes.draft import Draft
from pkb.code.capabilities import by_name
from pkb.code.progress import ScriptProgress, Versions
from pkb.errors import Conflict, Forbidden, InvalidInput, NotFound, PkbError
from pkb.index.search.query import parse_query
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Changed, Derived, Fetched, Result
from pkb.operations import Operation
from pkb.principal import require
from pkb.sources.base import NoteStore

INDEX_SECONDS = 15
_TABLES = ("sql", "grep", "read_base")
_OF_ONE_NOTE = ("write", "edit", "delete")
_OF_MANY_NOTES = ("move", "rename", "attach", "undo")
_MOST_NOTICES = 10
_PAGE_CHARS = 4_000_000
"""Small pages spare a model's context, which a script does not fill."""
INCOMPLETE = "The index was incomplete, so `{}` may have missed items. Run the script again when `status` is done."


class Staging:
    """A note that the script has read can be changed only while it is as the script first saw it."""

    def __init__(self, kb: KnowledgeBase, progress: ScriptProgress) -> None:
        self._kb = kb
        self._progress = progress
        self._draft: Draft | None = None
        """Made at the first edit, which tells its source."""
        self._rereadable = set(progress.fetched)

    @property
    def paths(self) -> list[str]:
        """As ids."""
        return self._ids(self._draft) if self._draft else []

    def diff(self) -> str:
        drafts = [self._kb.new_draft(dumped, source) for source, dumped in self._progress.previewed.items()]
        drafts += [self._draft] if self._draft else []
        return "".join(draft.diff(partial(self._kb.id_of, draft.store.name)) for draft in drafts)

    def allow_rereading(self) -> None:
        """After a program, a wait for the user or a refused commit, a script has reason to fetch a note anew."""
        self._rereadable = set(self._progress.fetched)

    def perform(self, operation: Operation, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        require(operation.scope)
        arguments = operation.validate(by_name(operation.name, [p.name for p in operation.parameters], args, kwargs))
        if operation.name == "fetch":
            return self._fetch(arguments).as_json()
        if operation.name in _TABLES:
            self._await_index(operation.name)
            table: Derived = getattr(self._view, operation.name)(**arguments, page_chars=_PAGE_CHARS)
            self._pass_on(table.notice)
            return table.as_json()
        if operation.name == "summarize":
            with suppress(InvalidInput):  # An attachment without text still has a thread.
                self._saw_item(self._view.whole(arguments["id"]), is_whole=True)
        result = getattr(self._view_of(arguments.get("id")), operation.name)(**arguments)
        if operation.effect != "reads":
            self._progress.may_turn = False
            self._keep_notice(operation.name, result)
        return dict(result.as_json())

    def matches(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[dict[str, Any]]:
        require("read")
        arguments = by_name("matches", ["query"], args, kwargs)
        query = arguments.pop("query", "")
        if not isinstance(query, str) or arguments:
            raise InvalidInput("matches(query) takes one string.")
        self._await_index("matches")
        self._pass_on(parse_query(query, self._kb.config.limits.query_chars).notice)
        return [item.as_json() for item in self._kb.matches(query)]

    def commit(self) -> dict[str, Any]:
        self._pass_on_breakage()
        self._progress.may_turn = self._progress.dry_run
        if self._progress.dry_run or (draft := self._draft) is None:
            return {}
        self._draft = None  # A script that catches a failed commit goes on from the notes as they are.
        try:
            change = self._kb.commit(draft, "script")
        except (Conflict, Forbidden) as error:
            self.allow_rereading()
            raise type(error)(f"{error} {discarded(self._ids(draft))}") from error
        versions = draft.versions_after_commit(self._fetched_in(draft))
        self._progress.fetched |= {self._kb.id_of(draft.store.name, path): each for path, each in versions.items()}
        self._progress.changes += [change] if change else []
        return Changed(change=change).as_json()

    def put_aside(self) -> None:
        self._progress.draft = self._draft.dump() if self._draft else None
        self._progress.source = self._draft.store.name if self._draft else None

    def take_up(self) -> None:
        while self._progress.outdated:
            self._progress.fetched[self._progress.outdated.pop()] = "outdated"
        if self._progress.draft:
            self._begin(self._progress.draft, self._progress.source)

    @property
    def _view(self) -> KnowledgeBase:
        return self._kb.staged(self._draft, self._draft_for)

    def _view_of(self, id: str | None) -> KnowledgeBase:
        """A dry run has committed nothing, so it reads a source that it has turned from through that one's draft."""
        source = self._kb.locate(id)[0] if id and self._progress.previewed else None
        if not source or source not in self._progress.previewed:
            return self._view
        return self._kb.staged(self._kb.new_draft(self._progress.previewed[source], source), self._draft_for)

    def _draft_for(self, store: NoteStore) -> Draft:
        draft, progress = self._draft, self._progress
        if draft and draft.store is not store:
            if not progress.may_turn:
                raise Forbidden(
                    f"A change belongs to one source, and this script has staged edits in {draft.store.name!r}. "
                    f"Call `await commit()` first, and then change {store.name!r}."
                )
            progress.previewed[draft.store.name] = draft.dump()
        if draft is not None and draft.store is store:
            return draft
        return self._begin(progress.previewed.pop(store.name, None), store.name)

    def _keep_notice(self, operation: str, result: Result) -> None:
        """A later edit may mend what one has broken, so that is judged at the commit."""
        notice = getattr(result, "notice", None)
        if notice and operation in _OF_ONE_NOTE and self._draft:
            self._progress.remarked.append(self._draft.last_staged)
        elif operation in _OF_MANY_NOTES:
            self._pass_on(notice)

    def _pass_on_breakage(self) -> None:
        remarked, self._progress.remarked = self._progress.remarked, []
        for path in dict.fromkeys(remarked):
            if self._draft and len(self._progress.notices) <= _MOST_NOTICES:
                self._pass_on(self._kb.breakage(self._draft, path))

    def _pass_on(self, notice: str | None) -> None:
        """To the outcome, since a script seldom returns one."""
        notices = self._progress.notices
        if notice and notice not in notices and len(notices) <= _MOST_NOTICES:
            notices.append(notice if len(notices) < _MOST_NOTICES else "Further notices are left out.")

    def _await_index(self, function: str) -> None:
        """A script seldom looks at `indexing`, so its outcome says what the wait could not mend."""
        deadline, notice = time.monotonic() + INDEX_SECONDS, INCOMPLETE.format(function)
        while notice not in self._progress.notices and self._kb.progress:
            time.sleep(0.05)
            if time.monotonic() > deadline:
                self._progress.notices.append(notice)

    def _begin(self, dumped: bytes | None, source: str | None) -> Draft:
        self._draft = self._kb.new_draft(dumped, source)
        self._draft.expect(self._fetched_in(self._draft))
        return self._draft

    def _fetched_in(self, draft: Draft) -> Versions:
        """By path."""
        located = ((self._kb.locate(id), version) for id, version in self._progress.fetched.items())
        return {path: version for (source, path), version in located if source == draft.store.name}

    def _ids(self, draft: Draft) -> list[str]:
        return [self._kb.id_of(draft.store.name, path) for path in draft.paths]

    def _fetch(self, arguments: dict[str, Any]) -> Fetched:
        is_whole = not any(arguments[part] for part in ("section", "page", "cursor"))
        view = self._view_of(arguments["id"])
        if arguments["version"]:
            return view.whole(arguments["id"], arguments["version"]) if is_whole else view.fetch(**arguments)
        try:
            item = view.fetch(**arguments)
        except NotFound:
            if is_whole:
                with suppress(PkbError):
                    self._saw(self._kb.id_to_write(arguments["id"]), None, is_whole)
            raise
        # Pages spare a model's context. A script that wrote back a first page would cut the note.
        if item.next_cursor and is_whole:
            item = view.whole(item.id)
        self._saw_item(item, is_whole)
        return item

    def _saw_item(self, item: Fetched, is_whole: bool) -> None:
        if item.metadata["kind"] == "note":
            self._saw(item.id, item.version, is_whole)

    def _saw(self, id: str, version: str | None, is_whole: bool) -> None:
        if id in self._progress.fetched and not (is_whole and id in self._rereadable):
            return
        self._rereadable.discard(id)
        self._progress.fetched[id] = version
        source, path = self._kb.locate(id)
        if self._draft is not None and source == self._draft.store.name:
            self._draft.expect({path: version})


def discarded(paths: Sequence[str]) -> str:
    others = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
    return f"The staged edits to {paths[0]!r}{others} were discarded."
