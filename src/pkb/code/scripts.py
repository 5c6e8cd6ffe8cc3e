"""Runs scripts against a knowledge base."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Self

from anyio.from_thread import BlockingPortal, start_blocking_portal

from pkb.code import awaits
from pkb.code.approvals import Approvals
from pkb.code.background import BackgroundCalls
from pkb.code.calls import Answer, Call, Grants, Question, brief
from pkb.code.gate import Gate
from pkb.code.namespace import Namespace
from pkb.code.programs import Reaper
from pkb.code.progress import ScriptProgress
from pkb.code.results import Outcome
from pkb.code.run import Run
from pkb.code.sandbox import Ended, Paused, Sandbox, ScriptError
from pkb.code.sessions import Sessions
from pkb.code.staging import Staging, discarded
from pkb.code.values import Bounded
from pkb.config import Config
from pkb.errors import InvalidInput, PkbError
from pkb.knowledge_base import KnowledgeBase
from pkb.principal import require
from pkb.state.records import Records


class Scripts:
    """Synchronous and thread-safe. Close it before the knowledge base.

    `read_settings` gives what is allowed now, in place of the settings that the base was opened with. `lacks` is told
    when a call is refused because nobody can be asked.
    """

    def __init__(
        self, kb: KnowledgeBase, read_settings: Callable[[], Config] | None = None, lacks: set[str] | None = None
    ) -> None:
        self._kb = kb
        self._sandbox = Sandbox(kb.config.code)
        self._read_settings = read_settings or (lambda: kb.config)
        self._lacks = set() if lacks is None else lacks
        self.namespace = Namespace(kb, self._read_settings, self._loop)
        # Servers of different folders share one state, and must not take up each other's scripts.
        self._approvals = Approvals(Records(kb.state, f"script {kb.notes_folder}"))
        self._sessions = Sessions(Records(kb.state, f"session {kb.notes_folder}"), kb.config.code.session_minutes)
        self._reaper = Reaper()
        self._portal: BlockingPortal | None = None
        self._closing = ExitStack()
        self._lock = threading.Lock()
        self._stops: set[threading.Event] = set()

    def run(
        self, code: str, session: str | None = None, dry_run: bool = False, ask: Callable[[Call], Answer] | None = None
    ) -> Outcome:
        """Run a script to its end. Without `ask`, a call that needs approval is refused."""
        step = self.start(code, session, dry_run, can_ask=ask is not None)
        while isinstance(step, Question):
            assert ask
            answers: dict[int, Answer] = {}
            for number, call in step.one_by_one(answers):
                answers[number] = ask(call)
            step = self.resume(step.token, answers)
        return step

    def start(
        self, code: str, session: str | None, dry_run: bool, can_ask: bool, stop: threading.Event | None = None
    ) -> Outcome | Question:
        """Run a script until it ends, or until it only waits for the user. Setting `stop` cancels it."""
        require("code")
        if len(code) > (limit := self._kb.config.limits.body_chars):
            raise InvalidInput(f"The script is over {limit:,} characters, the limit `limits.body_chars`. Split it.")
        opened = self._sessions.open(session) if session else None
        names = self.namespace.mentioned(code) - (opened.names if opened else set())
        if dropped := awaits.dropped_call(code, names):
            raise ScriptError(f"{dropped}\nNothing was run.")
        progress = ScriptProgress(
            code=code, dry_run=dry_run, session=opened, grants=opened.grants if opened else Grants()
        )
        variables = None
        if opened:
            progress.fetched = dict(opened.fetched)
            variables, opened.variables = opened.variables, None
            opened.names |= names

        def begin(run: Run) -> Paused | Ended:
            return self._sandbox.start(run, code, sorted(names), variables, keep=bool(opened))

        return self._advance(progress, can_ask, stop, begin)

    def resume(
        self, token: str, answers: dict[int, Answer], can_ask: bool = True, stop: threading.Event | None = None
    ) -> Outcome | Question:
        """Go on with a suspended script. Any later call with this token gets the outcome of the first."""
        require("code")

        def go_on(run: Run) -> Paused | Ended:
            run.staging.take_up()
            progress = run.progress
            return self._sandbox.resume(
                run, progress.code, progress.snapshot, bool(progress.session), partial(run.answer, answers)
            )

        return self._approvals.resume(token, lambda progress: self._advance(progress, can_ask, stop, go_on))

    def overview(self) -> str:
        """What scripts can call now, as Markdown."""
        found = self.namespace.search(limit=None)
        lines = ["# Functions for scripts", "", "Each is async. A key that ends in `?` may be absent.", ""]
        lines += [f"- `{each.signature}`: {each.description}" for each in found.functions]
        lines += ["", found.notice] if found.notice else []
        lines += ["", "## Programs that run without asking", ""]
        lines += [f"- `{rule}`" for rule in self._read_settings().code.allow] or ["None. `pkb allow PROGRAM` adds one."]
        return "\n".join(lines) + "\n"

    def close(self) -> None:
        for stop in list(self._stops):
            stop.set()
        if self._portal:
            self.namespace.close()
            self._portal.call(self._portal.stop, True)
        self._closing.close()
        self._portal = None
        self._reaper.close()
        self._sandbox.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _loop(self) -> BlockingPortal:
        """Where programs and upstream calls run. Most scripts make none."""
        with self._lock:
            if not self._portal:
                self._portal = self._closing.enter_context(start_blocking_portal(name="pkb-scripts"))
            return self._portal

    def _advance(
        self,
        progress: ScriptProgress,
        can_ask: bool,
        stop: threading.Event | None,
        drive: Callable[[Run], Paused | Ended],
    ) -> Outcome | Question:
        stop = stop or threading.Event()
        gate = Gate(self._kb, self.namespace, progress, self._read_settings, self._lacks, self._reaper)
        run = Run(self._kb, progress, Staging(self._kb, progress), gate, BackgroundCalls(self._loop, stop), can_ask)
        self._stops.add(stop)
        try:
            step = drive(run)
            return self._suspend(run, step) if isinstance(step, Paused) else self._finish(run, step)
        except PkbError as error:
            run.background.abandon()
            raise ScriptError(self._report(run, error)) from error
        except BaseException:
            stop.set()
            run.background.abandon()
            raise
        finally:
            self._stops.discard(stop)

    def _suspend(self, run: Run, step: Paused) -> Question:
        if not run.progress.held:
            raise ScriptError("The script waits for a call that an earlier script of this session made. Call it anew.")
        run.progress.snapshot = step.snapshot
        run.staging.put_aside()
        with self._kb.state.transaction():
            for call in run.progress.held.values():
                run.gate.record("asked", str(call))
            return self._approvals.suspend(run.progress)

    def _finish(self, run: Run, step: Ended) -> Outcome:
        progress, chars = run.progress, self._kb.config.code.output_chars
        result = Bounded(step.value, chars)
        if result.holds_coroutine:
            raise ScriptError("RuntimeError: the result holds a coroutine that was never awaited. Add `await`.")
        for call in progress.held.values():
            raise ScriptError(
                f"RuntimeError: the script ended without an `await` for `{brief(call)}`, which did not run."
            )
        run.background.finish()
        run.background.check_stop()
        diff = Bounded(run.staging.diff(), chars) if progress.dry_run else None
        run.staging.commit()
        cuts = {"result": result.cut, "output": progress.unprinted, "diff": diff and diff.cut}
        progress.notices += [
            f"The {what} was cut to `code.output_chars`, {chars:,}." for what, cut in cuts.items() if cut
        ]
        session = self._save_session(progress, step.variables)
        return Outcome(
            result=result.value,
            stdout=progress.output(),
            changes=progress.changes,
            diff=diff.value if diff else None,
            session=session,
            notice=" ".join(dict.fromkeys(progress.notices)) or None,
        )

    def _save_session(self, progress: ScriptProgress, variables: bytes | None) -> str | None:
        """The edits have landed by now, so a failure here is only a notice."""
        if not (session := progress.session):
            return None
        if progress.dry_run:
            progress.notices.append("A dry run keeps no variables.")
            return session.handle if session.revision else None
        session.variables, session.grants, session.fetched = variables, progress.grants, progress.fetched
        try:
            if self._sessions.save(session):
                return session.handle
            reason = "Another script changed the session meanwhile, and its variables stay."
        except PkbError as error:
            reason = str(error)
        progress.notices.append(f"The variables and grants of this script were not kept. {reason}")
        return session.handle if session.revision else None

    def _report(self, run: Run, error: PkbError) -> str:
        progress = run.progress
        lines = [str(error), *progress.lasting_effects(), *progress.notices]
        if progress.dry_run and run.staging.paths:
            with suppress(PkbError):
                lines += ["Diff so far:", Bounded(run.staging.diff(), self._kb.config.code.output_chars).value]
        elif run.staging.paths:
            lines.append(discarded(run.staging.paths))
        if progress.stdout:
            lines += ["Output so far:", progress.output()]
        return "\n".join(lines)
