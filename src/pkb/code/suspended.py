"""Stores scripts that wait for an answer. Each is resumed at most once, by whichever process gets the answer first."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pkb.code.calls import ApprovalRequest
from pkb.code.results import Outcome
from pkb.code.sandbox import ScriptError
from pkb.code.stored import StoredModel
from pkb.errors import Forbidden, PkbError, Unavailable
from pkb.principal import current_principal
from pkb.state.records import Record, Records

log = logging.getLogger(__name__)
LIFE_SECONDS = 3600
HEARTBEAT_SECONDS = 1.0
SILENT_SECONDS = 8.0
"""After so long without a heartbeat, the process that resumed a script is taken for dead."""
_FIRST_REVISION = 1
_RUNNING = b""


class _Receipt(StoredModel):
    """How a resumed script went on. A client that repeats its answer gets this again."""

    outcome: Outcome | None = None
    question: ApprovalRequest | None = None
    error: str = ""

    def replay(self) -> Outcome | ApprovalRequest:
        if result := self.outcome or self.question:
            return result
        raise ScriptError(self.error)


class SuspendedScripts:
    """Keeps one record for each script: first the script, then `_RUNNING` once it is resumed, and last its receipt."""

    def __init__(self, records: Records) -> None:
        self._records = records

    def add(self, script: bytes) -> str:
        """Returns the token that resumes it."""
        token = secrets.token_hex(16)
        self._records.add(token, script, LIFE_SECONDS)
        return token

    def resume_once(
        self, token: str, proceed: Callable[[bytes], Outcome | ApprovalRequest]
    ) -> Outcome | ApprovalRequest:
        """The first caller gets to `proceed` with the stored script. Any other waits for that one's result."""
        record = self._callers_record(token)
        is_waiting = record.revision == _FIRST_REVISION
        is_claimed = is_waiting and self._records.replace(token, _FIRST_REVISION, _RUNNING, LIFE_SECONDS)
        if not is_claimed:
            return self._wait_for_receipt(token).replay()
        try:
            with self._heartbeat(token):
                result = proceed(record.value)
            receipt = _Receipt(outcome=result) if isinstance(result, Outcome) else _Receipt(question=result)
        except PkbError as error:
            receipt = _Receipt(error=str(error))
        try:
            self._write(token, receipt.to_bytes())
        except Unavailable as error:
            log.warning("Cannot keep the outcome of a script for a repeated answer: %s", error)
        return receipt.replay()

    def _callers_record(self, token: str) -> Record:
        record = self._records.get(token)
        if not record or record.principal != current_principal.get().name:
            raise Forbidden(
                "No script of yours waits for this answer here. A question expires after an hour, and the staged "
                "edits with it. Run the script again."
            )
        return record

    def _wait_for_receipt(self, token: str) -> _Receipt:
        record = self._callers_record(token)
        last_revision, last_beat = record.revision, time.monotonic()
        while record.value == _RUNNING:
            if record.revision != last_revision:
                last_revision, last_beat = record.revision, time.monotonic()
            elif time.monotonic() - last_beat > SILENT_SECONDS:
                raise Unavailable(
                    "Outcome unknown: the process that took this answer ended before the script did, so the approved "
                    "calls may or may not have run. They are not run again. See `history` and `pkb audit`."
                )
            time.sleep(0.05)
            record = self._callers_record(token)
        return _Receipt.model_validate_json(record.value)

    def _write(self, token: str, value: bytes) -> None:
        if record := self._records.get(token):
            self._records.replace(token, record.revision, value, LIFE_SECONDS)

    @contextmanager
    def _heartbeat(self, token: str) -> Iterator[None]:
        """Keeps raising the record's revision, which tells other processes that the script still runs."""

        def beat() -> None:
            while not done.wait(HEARTBEAT_SECONDS):
                with suppress(Unavailable):
                    self._write(token, _RUNNING)

        done = threading.Event()
        thread = threading.Thread(target=beat, name="pkb-script-heartbeat", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
