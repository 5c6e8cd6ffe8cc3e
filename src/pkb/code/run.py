"""One run of a script, from its start or resumption until it finishes or is suspended for a question."""

import threading
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Self

from pydantic_core import to_json

from pkb.code import awaits
from pkb.code.background import BackgroundCalls
from pkb.code.calls import Answer, ApprovalRequest, Grants, abbreviated
from pkb.code.gate import Gate, GateState
from pkb.code.host import HostState, ScriptHost
from pkb.code.results import Outcome
from pkb.code.runtime import Runtime
from pkb.code.sandbox import Ended, Paused, ScriptError
from pkb.code.sessions import Session
from pkb.code.staging import Staging, StagingState, discard_notice
from pkb.code.stored import StoredModel
from pkb.code.values import BoundedCopy
from pkb.errors import PkbError
from pkb.notices import join_notices


class Script(StoredModel):
    """What was asked to run, and how far the sandbox has got with it."""

    code: str
    dry_run: bool
    session: Session | None
    snapshot: bytes = b""
    """The sandbox's dump of the paused script. Empty until the script is suspended."""


class RunState(NamedTuple):
    """All that another process needs to resume a run. `Run` owns `script`, and gives each other part to its owner."""

    script: Script
    host: HostState
    gate: GateState
    staging: StagingState

    @classmethod
    def new(cls, code: str, session: Session | None, dry_run: bool) -> Self:
        return cls(
            Script(code=code, dry_run=dry_run, session=session),
            HostState(),
            GateState(grants=session.grants if session else Grants()),
            StagingState(fetched=session.fetched if session else {}),
        )

    def to_bytes(self) -> bytes:
        """One flat JSON object with the keys of all parts, as every release stores a suspended script."""
        fields = {}
        for part in self:
            fields.update(part.model_dump(mode="json"))
        return to_json(fields)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        """Each part takes its own keys, and ignores the others."""
        return cls(
            Script.model_validate_json(stored),
            HostState.model_validate_json(stored),
            GateState.model_validate_json(stored),
            StagingState.model_validate_json(stored),
        )


class Run:
    """One run of a script. It is used once, by one thread. Setting `stop` cancels it."""

    def __init__(self, runtime: Runtime, state: RunState, can_ask: bool, stop: threading.Event) -> None:
        self._runtime = runtime
        self._script = state.script
        self._stop = stop
        self._output_chars = runtime.kb.config.code.output_chars
        dry_run = state.script.dry_run
        self._background = BackgroundCalls(runtime.event_loop, stop)
        self._staging = Staging(runtime.kb, state.staging, dry_run)
        self._gate = Gate(runtime, state.gate, self._staging, self._background, dry_run=dry_run, can_ask=can_ask)
        self._host = ScriptHost(runtime.kb, state.host, self._staging, self._gate, self._background)

    def advance(self, answers: dict[int, Answer]) -> Outcome | ApprovalRequest:
        """Runs the script as far as it can go without the user. `answers` are for the calls that it was waiting for.

        The sandbox steps through the script, and hands each of its calls to the host.
        """
        try:
            reached = self._resume(answers) if self._script.snapshot else self._start()
            if isinstance(reached, Paused):
                return self._suspend(reached)
            return self._finish(reached)
        except PkbError as error:
            self._background.abandon()
            raise ScriptError(self._failure_report(error)) from error
        except BaseException:
            self._stop.set()
            self._background.abandon()
            raise

    def _start(self) -> Paused | Ended:
        code, session = self._script.code, self._script.session
        names = self._runtime.namespace.names_in(code)
        variables = None
        if session:
            names -= session.names
            session.names |= names
            # A snapshot holds the variables too, so a suspended script would store them twice.
            variables, session.variables = session.variables, None
        if message := awaits.find_dropped_call(code, names):
            raise ScriptError(f"{message}\nNothing was run.")
        return self._runtime.sandbox.start(self._host, code, sorted(names), variables, keep_variables=bool(session))

    def _resume(self, answers: dict[int, Answer]) -> Paused | Ended:
        self._staging.restore()
        return self._runtime.sandbox.resume(
            self._host,
            self._script.code,
            self._script.snapshot,
            keep_variables=bool(self._script.session),
            on_loaded=partial(self._gate.apply_answers, answers),
        )

    def _suspend(self, paused: Paused) -> ApprovalRequest:
        if not self._gate.held:
            raise ScriptError("The script waits for a call that an earlier script of this session made. Call it anew.")
        self._script.snapshot = paused.snapshot
        state = RunState(self._script, self._host.dump(), self._gate.dump(), self._staging.dump())
        with self._runtime.kb.state.transaction():
            self._gate.audit_questions()
            token = self._runtime.suspended.add(state.to_bytes())
        return ApprovalRequest(token=token, calls=dict(self._gate.held))

    def _finish(self, ended: Ended) -> Outcome:
        result = BoundedCopy(ended.value, self._output_chars)
        self._check_all_awaited(result)
        self._background.finish()
        self._background.check_stop()
        diff = BoundedCopy(self._staging.diff(), self._output_chars) if self._script.dry_run else None
        self._staging.commit()
        session_notice = self._save_session(ended.variables)

        was_cut = {"result": result.is_cut, "output": self._host.is_output_cut, "diff": diff and diff.is_cut}
        limit = f"`code.output_chars`, {self._output_chars:,}"
        cut_notices = [f"The {what} was cut to {limit}." for what, is_cut in was_cut.items() if is_cut]
        session = self._script.session
        return Outcome(
            result=result.value,
            stdout=self._host.output,
            changes=list(self._staging.changes),
            diff=diff.value if diff else None,
            session=session.handle if session and session.is_stored else None,
            notice=join_notices(*self._staging.notices, *cut_notices, session_notice),
        )

    def _check_all_awaited(self, result: BoundedCopy) -> None:
        if result.holds_coroutine:
            raise ScriptError("RuntimeError: the result holds a coroutine that was never awaited. Add `await`.")
        if call := next(iter(self._gate.held.values()), None):
            raise ScriptError(
                f"RuntimeError: the script ended without an `await` for `{abbreviated(call)}`, which did not run."
            )

    def _save_session(self, variables: bytes | None) -> str | None:
        """Returns a notice if the session was not saved. That is no error, because the edits have landed by now."""
        session = self._script.session
        if not session:
            return None
        if self._script.dry_run:
            return "A dry run keeps no variables."
        session.variables = variables
        session.grants = self._gate.grants
        session.fetched = dict(self._staging.fetched)
        try:
            self._runtime.sessions.save(session)
        except PkbError as error:
            return f"The variables and grants of this script were not kept. {error}"
        return None

    def _failure_report(self, error: PkbError) -> str:
        """The error, what the script has done that the failure cannot take back, and what is lost."""
        lines = [str(error)]
        if changes := self._staging.changes:
            lines.append(f"Already committed, as changes that `undo` reverts: {', '.join(changes)}.")
        lines += self._gate.describe_calls_made()
        lines += self._staging.notices
        staged_ids = self._staging.staged_ids
        if staged_ids and self._script.dry_run:
            with suppress(PkbError):
                lines += ["Diff so far:", BoundedCopy(self._staging.diff(), self._output_chars).value]
        elif staged_ids:
            lines.append(discard_notice(staged_ids))
        if output := self._host.output:
            lines += ["Output so far:", output]
        return "\n".join(lines)
