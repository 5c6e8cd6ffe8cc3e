"""Decides whether a call may leave the knowledge base, records that, and makes the call."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import anyio

from pkb.code.audit import Audit
from pkb.code.background import Job
from pkb.code.calls import Answer, Call, ProgramCall, ToolCall, brief, refusal
from pkb.code.namespace import Namespace
from pkb.code.programs import run_program
from pkb.code.progress import Progress
from pkb.code.rules import Rule
from pkb.code.values import whole
from pkb.errors import Forbidden
from pkb.knowledge_base import KnowledgeBase
from pkb.principal import current_principal

log = logging.getLogger(__name__)
CANNOT_ASK = (
    "elicitation: a script's call that needed approval was refused. `pkb audit` shows it; `pkb allow` allows it."
)


@dataclass
class Gate:
    kb: KnowledgeBase
    namespace: Namespace
    rules: Callable[[], Sequence[str]]
    lacks: set[str]

    def program(self, args: Sequence[Any], kwargs: dict[str, Any], progress: Progress) -> tuple[Call, bool]:
        """The call, and whether it may run without asking."""
        call = ProgramCall.of(args, kwargs)
        if progress.dry_run:
            raise Forbidden(f"A dry run runs no program, so it ends at `{brief(call)}`.")
        ruled = any(rule.covers(call.words) for rule in [Rule.parse(text) for text in self.rules()])
        return call, ruled or call.is_granted(progress.grants)

    def tool(self, name: str, args: Sequence[Any], kwargs: dict[str, Any], progress: Progress) -> tuple[Call, bool]:
        tool = self.namespace.tool(name)
        call = ToolCall(server=tool.server, tool=tool.tool, arguments=whole(tool.bind(args, kwargs)))
        allowed = tool.is_allowed(self.kb.config.upstream[tool.server]) or call.is_granted(progress.grants)
        if progress.dry_run and not (allowed and tool.read_only):
            raise Forbidden(f"A dry run calls only tools that are allowed and marked read-only, which {name} is not.")
        return call, allowed

    def check_approver(self, call: Call) -> None:
        if (
            isinstance(call, ProgramCall)
            and current_principal.get().remote
            and not self.kb.config.code.remote_approvals
        ):
            self.record("refused", f"{call} (a remote user cannot approve a program)")
            raise Forbidden(
                f"Did not run `{brief(call)}`: no rule allows it, and a remote user cannot approve a program unless "
                f"`code.remote_approvals` is set. On the server: {call.remedy()}"
            )

    def decide(self, call: Call, answer: Answer, progress: Progress) -> None:
        """Raises unless the answer lets the call run."""
        if answer in ("allow", "allow_session"):
            self.check_approver(call)
        self.record(answer, str(call))
        if answer == "allow_session":
            call.grant(progress.grants)
        elif answer != "allow":
            error = refusal(call, answer)
            if answer == "cannot_ask":
                log.warning("%s", error)
                self.lacks.add(CANNOT_ASK)
            raise error

    def job(self, call: Call) -> Job:
        if isinstance(call, ToolCall):
            return partial(self.namespace.server(call.server).call, call.tool, call.arguments)
        # Recorded first: a program does not run if it cannot be recorded.
        self.record("run", str(call))
        return partial(self._run, call)

    def record(self, event: str, details: str) -> None:
        Audit(self.kb.state).record(event, details)

    async def _run(self, call: ProgramCall) -> dict[str, Any]:
        ending = "cancelled"
        try:
            with ExitStack() as stack:
                folder = self.kb.notes_folder or Path(stack.enter_context(TemporaryDirectory(prefix="pkb-")))
                exited = await run_program(call.words, folder, self.kb.config.code.program_seconds)
            ending = f"exit code {exited.exit_code}"
            return exited.as_json()
        except Exception as error:
            ending = "out of time" if isinstance(error, TimeoutError) else "could not start"
            raise
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self.record, "ended", f"{brief(call)} ({ending})")
