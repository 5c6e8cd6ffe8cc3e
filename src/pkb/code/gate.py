"""A script's calls that leave the knowledge base: of programs, upstream tools and registered functions.

The gate refuses a call, starts it, or holds it until the user has answered, and keeps the audit record of that.
"""

import inspect
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import anyio
from pydantic import ConfigDict, Field, ValidationError, validate_call
from pydantic_core import to_jsonable_python

from pkb.code.background import AsyncCall, BackgroundCalls
from pkb.code.calls import Answer, Call, Grants, ProgramCall, ToolCall, abbreviated, refusal
from pkb.code.programs import run_program
from pkb.code.rules import Rule
from pkb.code.runtime import Runtime
from pkb.code.sandbox import LATER
from pkb.code.staging import Staging
from pkb.code.stored import StoredModel
from pkb.code.values import json_arguments
from pkb.config import Config, describe
from pkb.errors import Forbidden, InvalidInput, PkbError
from pkb.principal import current_principal
from pkb.state.audit import Audit

log = logging.getLogger(__name__)
_REMEMBERED_CALLS = 20
_LONGEST_QUESTION = 500_000
_CANNOT_ASK = "elicitation: a script's call was refused for want of approval. See `pkb audit`, then run `pkb allow`."


class GateState(StoredModel):
    grants: Grants
    held: dict[int, Call] = Field(default_factory=dict)
    """The calls that wait for the user's answer, by their number in the sandbox."""
    ran: list[str] = Field(default_factory=list)
    """The latest calls that were started. They are listed if the script fails."""
    ran_count: int = 0
    """How many were started in all."""


class Gate:
    def __init__(
        self,
        runtime: Runtime,
        state: GateState,
        staging: Staging,
        background: BackgroundCalls,
        *,
        dry_run: bool,
        can_ask: bool,
    ) -> None:
        self._runtime = runtime
        self._kb = runtime.kb
        self._state = state
        self._staging = staging
        self._background = background
        self._dry_run = dry_run
        self._can_ask = can_ask

    @property
    def held(self) -> Mapping[int, Call]:
        return self._state.held

    @property
    def grants(self) -> Grants:
        return self._state.grants

    def dump(self) -> GateState:
        return self._state

    def call_program(self, number: int, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        call = ProgramCall.from_arguments(args, kwargs)
        if self._dry_run:
            raise Forbidden(f"A dry run runs no program, so it did not run `{abbreviated(call)}`.")
        rules = [Rule.parse(text) for text in self._settings.code.allow]
        self._check_nothing_staged()
        if any(rule.covers(call.words) for rule in rules) or call.is_granted(self.grants):
            self._enqueue(number, call)
        else:
            self._hold(number, call)

    def call_tool(self, number: int, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        tool = self._runtime.namespace.tool(name)
        call = ToolCall(server=tool.server, tool=tool.tool, arguments=json_arguments(tool.bind(args, kwargs)))
        is_allowed = tool.is_allowed(self._settings.upstream.get(tool.server)) or call.is_granted(self.grants)
        if self._dry_run and not (is_allowed and tool.read_only):
            raise Forbidden(f"A dry run calls only tools that are allowed and marked read-only, which {name} is not.")
        if is_allowed:
            self._enqueue(number, call)
        else:
            self._hold(number, call)

    def call_registered(self, number: int, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """Returns the function's result, or `LATER` if it is async. A registered function needs no approval."""
        function = self._kb.functions[name]
        if not getattr(function, "read_only", False):
            if self._dry_run:
                raise Forbidden(f"A dry run calls only functions that are marked read-only, which {name} is not.")
            self._remember(f"{name}(…)")

        async def call_async() -> Any:
            with _validation_errors_as_invalid_input(name):
                return to_jsonable_python(await _with_validation(function)(*args, **kwargs))

        if inspect.iscoroutinefunction(function):
            self._background.add(number, lambda: call_async)
            return LATER
        with _validation_errors_as_invalid_input(name):
            return to_jsonable_python(_with_validation(function)(*args, **kwargs))

    def audit_questions(self) -> None:
        for call in self.held.values():
            self._audit.record("asked", str(call))

    def apply_answers(self, answers: dict[int, Answer]) -> None:
        """Starts the held calls that the user has allowed. The others raise in the script."""
        held, self._state.held = self._state.held, {}
        for number, call in held.items():
            try:
                self._apply_answer(number, call, answers.get(number, "malformed"))
            except PkbError as error:
                self._background.fail(number, error)

    def describe_calls_made(self) -> list[str]:
        """Lines for the report of a failed script."""
        if not self._state.ran:
            return []
        lines = ["Already run:"]
        if earlier := self._state.ran_count - len(self._state.ran):
            lines.append(f"- {earlier:,} earlier calls")
        return lines + [f"- {call}" for call in self._state.ran]

    def _hold(self, number: int, call: Call) -> None:
        self._check_approvable(call)
        if not self._can_ask:
            raise self._refuse(call, "cannot_ask")
        self._state.held[number] = call

    def _apply_answer(self, number: int, call: Call, answer: Answer) -> None:
        if answer not in ("allow", "allow_session"):
            raise self._refuse(call, answer)
        self._check_approvable(call)
        self._audit.record(answer, str(call))
        if answer == "allow_session":
            call.grant(self._state.grants)
        self._enqueue(number, call)

    def _refuse(self, call: Call, answer: Answer) -> Forbidden:
        """Records the refusal, and returns the error for the script."""
        self._audit.record(answer, str(call))
        error = refusal(call, answer)
        if answer == "cannot_ask":
            # A remote user's arguments may hold a note's text, which the audit record may keep but the log not.
            is_remote = current_principal.get().remote
            log.warning("%s", "A client could not be asked. See `pkb audit`." if is_remote else error)
            self._runtime.client_lacks.add(_CANNOT_ASK)
        return error

    def _check_approvable(self, call: Call) -> None:
        if len(str(call)) > _LONGEST_QUESTION:
            raise Forbidden(
                f"Did not run `{abbreviated(call)}`: over {_LONGEST_QUESTION:,} characters are too many to show for "
                f"approval. {call.remedy()[:500]}"
            )
        is_remote = current_principal.get().remote
        if isinstance(call, ProgramCall) and is_remote and not self._settings.code.remote_approvals:
            self._audit.record("refused", f"{call} (a remote user cannot approve a program)")
            raise Forbidden(
                f"Did not run `{abbreviated(call)}`: no rule allows it, and a remote user cannot approve a program "
                f"unless `code.remote_approvals` is set. {call.remedy()}"
            )

    def _check_nothing_staged(self) -> None:
        if ids := self._staging.staged_ids:
            raise Forbidden(f"A program would not see the staged edits to {ids[0]!r}. Call `await commit()` first.")

    def _enqueue(self, number: int, call: Call) -> None:
        self._background.add(number, partial(self._prepare, call))

    def _prepare(self, call: Call) -> AsyncCall:
        """Runs in the script's thread, just before the call starts."""
        if isinstance(call, ProgramCall):
            # Checked again, since another task of the script may have edited while this call waited.
            self._check_nothing_staged()
            # Recorded first: a program that cannot be recorded does not run.
            self._audit.record("run", str(call))
            job = partial(self._run_program, call)
        else:
            job = partial(self._runtime.namespace.server(call.server).call, call.tool, call.arguments)
        self._remember(abbreviated(call))
        self._staging.allow_refetching()
        return job

    def _remember(self, call: str) -> None:
        self._state.ran_count += 1
        self._state.ran = [*self._state.ran, call][-_REMEMBERED_CALLS:]

    async def _run_program(self, call: ProgramCall) -> dict[str, Any]:
        ending = "cancelled"
        try:
            with ExitStack() as stack:
                folder = self._kb.notes_folder or Path(stack.enter_context(TemporaryDirectory(prefix="pkb-")))
                seconds = self._kb.config.code.program_seconds
                exited = await run_program(call.words, folder, seconds, self._runtime.program_guard)
            ending = f"exit code {exited.exit_code}"
            return exited.as_json()
        except Exception as error:
            ending = "out of time" if isinstance(error, TimeoutError) else "could not start"
            raise
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self._audit.record, "ended", f"{abbreviated(call)} ({ending})")

    @cached_property
    def _audit(self) -> Audit:
        """The audit record. Its expired entries are dropped once in each run that has something to record."""
        audit = Audit(self._kb.state, self._kb.config.audit_days)
        audit.expire()
        return audit

    @cached_property
    def _settings(self) -> Config:
        """The settings as they are when this run first needs them, so that `pkb allow` takes no restart."""
        return self._runtime.read_settings()


@cache
def _with_validation(function: Callable[..., Any]) -> Callable[..., Any]:
    return validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)


@contextmanager
def _validation_errors_as_invalid_input(function_name: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InvalidInput(f"{function_name}: {describe(error)}") from None
