"""The knowledge base as one script sees it, with its own edits laid over the notes."""

import time
from collections.abc import Sequence
from typing import Any

from pkb.changes.draft import Draft
from pkb.code.capabilities import by_name
from pkb.code.progress import Progress
from pkb.errors import Conflict, Forbidden, InvalidInput, PkbError
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Changed, Fetched
from pkb.operations import Operation
from pkb.principal import require

INDEX_SECONDS = 15
INCOMPLETE = "The index was incomplete, so `matches` may have missed items. Run the script again when `status` is done."


class Staging:
    def __init__(self, kb: KnowledgeBase, progress: Progress) -> None:
        self._kb = kb
        self._progress = progress
        # Made at the first edit, since a base of only mail has no place for one.
        self._draft: Draft | None = None
        self._view = kb

    @property
    def paths(self) -> list[str]:
        return self._draft.paths if self._draft else []

    def diff(self) -> str:
        return self._draft.diff() if self._draft else ""

    def perform(self, operation: Operation, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        require(operation.scope)
        arguments = operation.validate(by_name(operation.name, [p.name for p in operation.parameters], args, kwargs))
        if operation.effect != "reads" and self._draft is None:
            self._begin(None)
        result = getattr(self._view, operation.name)(**arguments)
        if isinstance(result, Fetched):
            # Pages spare a model's context. A script that wrote back a first page would cut the note.
            if result.next_cursor and not any(arguments[part] for part in ("section", "page", "cursor")):
                result = self._view.whole(result.id)
            if result.metadata.get("kind") == "note":
                self._progress.fetched[result.id] = None
                self._progress.outdated.discard(result.id)
        return dict(result.as_json())

    def matches(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[dict[str, Any]]:
        require("read")
        arguments = by_name("matches", ["query"], args, kwargs)
        if not isinstance(query := arguments.pop("query", ""), str) or arguments:
            raise InvalidInput("matches(query) takes one string.")
        deadline = time.monotonic() + INDEX_SECONDS
        while INCOMPLETE not in self._progress.notices and self._kb.progress:
            time.sleep(0.05)
            if time.monotonic() > deadline:
                self._progress.notices.append(INCOMPLETE)
        return [item.as_json() for item in self._kb.matches(query)]

    def commit(self) -> dict[str, Any]:
        if self._progress.dry_run or not (draft := self._draft):
            return {}
        # A script that catches a failed commit goes on from the notes as they are.
        self._draft, self._view = None, self._kb
        try:
            if outdated := sorted(self._progress.outdated.intersection(draft.paths)):
                names = ", ".join(map(repr, outdated[:10]))
                raise Conflict(f"Someone else changed {names} while the script waited. Read it again.")
            change = self._kb.commit(draft, "script")
        except (Conflict, Forbidden) as error:
            raise type(error)(f"{error} {discarded(draft.paths)}") from error
        self._progress.changes += [change] if change else []
        return Changed(change=change).as_json()

    def put_aside(self) -> None:
        self._progress.draft = self._draft.dump() if self._draft else None
        self._progress.fetched = {id: self._version(id) for id in self._progress.fetched}

    def take_up(self) -> None:
        if self._progress.draft:
            self._begin(self._progress.draft)
        # The draft guards what is staged. This guards a note that was read before the wait and is written after it.
        self._progress.outdated |= {id for id, was in self._progress.fetched.items() if self._version(id) != was}

    def _begin(self, dumped: bytes | None) -> None:
        self._draft = self._kb.new_draft(dumped)
        self._view = self._kb.staged(self._draft)

    def _version(self, id: str) -> str | None:
        try:
            return self._view.fetch(id).version
        except PkbError:
            return None


def discarded(paths: Sequence[str]) -> str:
    others = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
    return f"The staged edits to {paths[0]!r}{others} were discarded."
