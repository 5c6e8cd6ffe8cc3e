"""What all scripts of one knowledge base share, and what must be closed after the last one."""

import threading
from collections.abc import Callable
from contextlib import ExitStack

from anyio.from_thread import BlockingPortal, start_blocking_portal

from pkb.code.namespace import Namespace
from pkb.code.programs import ProgramGuard
from pkb.code.sandbox import Sandbox
from pkb.code.sessions import Sessions
from pkb.code.suspended import SuspendedScripts
from pkb.config import Config
from pkb.knowledge_base import KnowledgeBase
from pkb.state.records import Records


class Runtime:
    """The parts that runs share. Several threads use it, and it holds no state of any single run."""

    def __init__(self, kb: KnowledgeBase, read_settings: Callable[[], Config], client_lacks: set[str]) -> None:
        self.kb = kb
        self.read_settings = read_settings
        self.client_lacks = client_lacks
        self.sandbox = Sandbox(kb.config.code)
        self.namespace = Namespace(kb, read_settings, self.event_loop)
        # Servers of different folders share one state, and must not resume each other's scripts.
        self.suspended = SuspendedScripts(Records(kb.state, f"script {kb.notes_folder}"))
        self.sessions = Sessions(Records(kb.state, f"session {kb.notes_folder}"), kb.config.code.session_minutes)
        self.program_guard = ProgramGuard()
        self._portal: BlockingPortal | None = None
        self._portal_lock = threading.Lock()
        self._closing = ExitStack()

    def event_loop(self) -> BlockingPortal:
        """The loop on which programs and upstream calls run. It starts on first use, since most scripts make none."""
        with self._portal_lock:
            if not self._portal:
                self._portal = self._closing.enter_context(start_blocking_portal(name="pkb-scripts"))
            return self._portal

    def close(self) -> None:
        if self._portal:
            self.namespace.close()
            self._portal.call(self._portal.stop, True)  # True cancels the tasks that are left.
        self._closing.close()
        self._portal = None
        self.program_guard.close()
        self.sandbox.close()
