"""Decides whether a script's call may leave the knowledge base, records that, and makes the call."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import anyio

from pkb.code.background import AsyncCall
from pkb.code.calls import Answer, Call, ProgramCall, ToolCall, brief, refusal
from pkb.code.namespace import Namespace
from pkb.code.programs import Reaper, run_program
from pkb.code.progress import ScriptProgress
from pkb.code.rules import Rule
from pkb.code.values import whole
from pkb.config import Config
from pkb.errors import Forbidden
from pkb.knowledge_base import KnowledgeBase
from pkb.principal import current_principal
from pkb.state.audit import Audit

log = logging.getLogger(__name__)
_LONGEST_QUESTION = 500_000
CANNOT_ASK = "elicitation: a script's call was refused for want of approval. See `pkb audit`, then run `pkb allow`."


@dataclass
class Gate:
    kb: KnowledgeBase
    namespace: Namespace
    progress: ScriptProgress
    read_settings: Callable[[], Config]
    lacks: set[str]
    reaper: Reaper

    def program(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Call, bool]:
        """The call, and whether it may run without asking."""
        call = ProgramCall.of(args, kwargs)
        if self.progress.dry_run:
            raise Forbidden(f"A dry run runs no program, so it did not run `{brief(call)}`.")
        rules = [Rule.parse(text) for text in self._settings.code.allow]
        return call, any(rule.covers(call.words) for rule in rules) or call.is_granted(self.progress.grants)

    def tool(self, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Call, bool]:
        tool = self.namespace.tool(name)
        call = ToolCall(server=tool.server, tool=tool.tool, arguments=whole(tool.bind(args, kwargs)))
        allowed = tool.is_allowed(self._settings.upstream.get(tool.server)) or call.is_granted(self.progress.grants)
        if self.progress.dry_run and not (allowed and tool.read_only):
            raise Forbidden(f"A dry run calls only tools that are allowed and marked read-only, which {name} is not.")
        return call, allowed

    def check_approver(self, call: Call) -> None:
        if len(str(call)) > _LONGEST_QUESTION:
            raise Forbidden(
                f"Did not run `{brief(call)}`: over {_LONGEST_QUESTION:,} characters are too many to show for "
                f"approval. {call.remedy()[:500]}"
            )
        if (
            isinstance(call, ProgramCall)
            and current_principal.get().remote
            and not self._settings.code.remote_approvals
        ):
            self.record("refused", f"{call} (a remote user cannot approve a program)")
            raise Forbidden(
                f"Did not run `{brief(call)}`: no rule allows it, and a remote user cannot approve a program unless "
                f"`code.remote_approvals` is set. {call.remedy()}"
            )

    def decide(self, call: Call, answer: Answer) -> None:
        """Raises unless the answer lets the call run."""
        if answer in ("allow", "allow_session"):
            self.check_approver(call)
        self.record(answer, str(call))
        if answer == "allow_session":
            call.grant(self.progress.grants)
        elif answer != "allow":
            error = refusal(call, answer)
            if answer == "cannot_ask":
                # A remote user's arguments may hold a note's text, which the audit record may keep but the log not.
                log.warning(
                    "%s", "A client could not be asked. See `pkb audit`." if current_principal.get().remote else error
                )
                self.lacks.add(CANNOT_ASK)
            raise error

    def job(self, call: Call) -> AsyncCall:
        if isinstance(call, ToolCall):
            return partial(self.namespace.server(call.server).call, call.tool, call.arguments)
        # Recorded first: a program that cannot be recorded does not run.
        self.record("run", str(call))
        return partial(self._run, call)

    def record(self, event: str, details: str) -> None:
        self._audit.record(event, details)

    @cached_property
    def _audit(self) -> Audit:
        """What has expired is dropped once for each script that has something to record."""
        audit = Audit(self.kb.state, self.kb.config.audit_days)
        audit.expire()
        return audit

    @cached_property
    def _settings(self) -> Config:
        return self.read_settings()

    async def _run(self, call: ProgramCall) -> dict[str, Any]:
        ending = "cancelled"
        try:
            with ExitStack() as stack:
                folder = self.kb.notes_folder or Path(stack.enter_context(TemporaryDirectory(prefix="pkb-")))
                exited = await run_program(call.words, folder, self.kb.config.code.program_seconds, self.reaper)
            ending = f"exit code {exited.exit_code}"
            return exited.as_json()
        except Exception as error:
            ending = "out of time" if isinstance(error, TimeoutError) else "could not start"
            raise
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self.record, "ended", f"{brief(call)} ({ending})")
