"""Sessions, which keep the variables, functions and grants of one script for the next."""

import secrets

from pydantic import Field

from pkb.code.calls import Grants
from pkb.code.staging import Versions
from pkb.code.stored import StoredModel
from pkb.errors import Conflict, NotFound
from pkb.principal import current_principal
from pkb.state.records import Records


class Session(StoredModel):
    handle: str
    revision: int = 0
    """The revision of the stored record that this was read from, or 0 for a new session."""
    variables: bytes | None = None
    """The sandbox's dump of the variables."""
    names: set[str] = Field(default_factory=set)
    """Those of pkb's functions that are defined among the variables already."""
    grants: Grants = Grants()
    fetched: Versions = Field(default_factory=dict)
    """The notes that its scripts have read. The variables may hold their text."""

    @property
    def is_stored(self) -> bool:
        return self.revision > 0


class Sessions:
    def __init__(self, records: Records, minutes: float) -> None:
        self._records = records
        self._seconds = minutes * 60

    def open(self, handle: str) -> Session:
        if handle == "new":
            return Session(handle=secrets.token_hex(12))
        record = self._records.get(handle) if handle.isascii() and handle.isalnum() else None
        if not record or record.principal != current_principal.get().name:
            raise NotFound(f'There is no session {handle[:50]!r}, or it has expired. Start one with session="new".')
        session = Session.model_validate_json(record.value)
        session.revision = record.revision
        return session

    def save(self, session: Session) -> None:
        """Raises `Conflict` if another script has saved the session since it was opened."""
        handle, value = session.handle, session.to_bytes()
        if session.is_stored and self._records.replace(handle, session.revision, value, self._seconds):
            session.revision += 1
        # The session is new, or has expired while its script waited for an answer.
        elif self._records.add(handle, value, self._seconds):
            session.revision = 1
        else:
            raise Conflict("Another script changed the session meanwhile, and its variables stay.")
