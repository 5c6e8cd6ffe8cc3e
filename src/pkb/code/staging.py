"""The knowledge base as one script sees it, with its own edits laid over the notes."""

from collections.abc import Sequence
from typing import Any

from pkb.code.capabilities import by_name
from pkb.code.progress import Progress
from pkb.errors import Conflict, Forbidden, InvalidInput, PkbError
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Changed, Fetched
from pkb.operations import Operation
from pkb.principal import current_principal


class Staging:
    def __init__(self, kb: KnowledgeBase, progress: Progress) -> None:
        self._kb = kb
        self._progress = progress
        self._begin(progress.draft)

    @property
    def paths(self) -> list[str]:
        return self._draft.paths

    def diff(self) -> str:
        return self._draft.diff()

    def perform(self, operation: Operation, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        if operation.effect == "reads":
            _check_may_read()
        arguments = operation.validate(by_name(operation.name, [p.name for p in operation.parameters], args, kwargs))
        result = getattr(self._view, operation.name)(**arguments)
        if isinstance(result, Fetched) and result.metadata.get("kind") == "note":
            self._progress.fetched[result.id] = None
            self._progress.outdated.discard(result.id)
        return dict(result.as_json())

    def matches(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[dict[str, Any]]:
        _check_may_read()
        arguments = by_name("matches", ["query"], args, kwargs)
        if not isinstance(query := arguments.pop("query", ""), str) or arguments:
            raise InvalidInput("matches(query) takes one string.")
        return [item.as_json() for item in self._kb.matches(query)]

    def commit(self) -> dict[str, Any]:
        if self._progress.dry_run or not self._draft:
            return {}
        draft = self._draft
        # A script that catches a failed commit goes on from the notes as they are.
        self._begin(None)
        try:
            if outdated := sorted(self._progress.outdated.intersection(draft.paths)):
                names = ", ".join(map(repr, outdated[:10]))
                raise Conflict(f"Someone else changed {names} while the script waited. Read it again.")
            change = self._kb.commit(draft, "script")
        except PkbError as error:
            raise type(error)(f"{error} The staged edits to {len(draft.paths):,} file(s) were discarded.") from error
        self._progress.changes += [change] if change else []
        return Changed(change=change).as_json()

    def put_aside(self) -> None:
        self._progress.draft = self._draft.dump() if self._draft else None
        self._progress.fetched = {id: self._version(id) for id in self._progress.fetched}

    def take_up(self) -> None:
        """The draft guards what is staged. This guards a note that was read before the wait and is written after."""
        self._progress.outdated |= {id for id, was in self._progress.fetched.items() if self._version(id) != was}

    def _begin(self, dumped: bytes | None) -> None:
        self._draft = self._kb.new_draft(dumped)
        self._view = self._kb.staged(self._draft)

    def _version(self, id: str) -> str | None:
        try:
            return self._view.fetch(id).version
        except PkbError:
            return None


def _check_may_read() -> None:
    if "read" not in current_principal.get().scopes:
        raise Forbidden("Your token lacks the scope `read`. Ask the server's owner for it.")
