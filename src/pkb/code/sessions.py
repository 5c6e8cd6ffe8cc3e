"""Variables and grants that last between scripts."""

import secrets

from pkb.code.progress import Session
from pkb.errors import NotFound
from pkb.principal import current_principal
from pkb.state.records import Records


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

    def save(self, session: Session) -> bool:
        """False if another script has saved it since it was opened: the newer variables stay."""
        value = session.to_bytes()
        replaced = session.revision and self._records.replace(session.handle, session.revision, value, self._seconds)
        # It may have expired while the script waited for an answer.
        return replaced or self._records.add(session.handle, value, self._seconds)
