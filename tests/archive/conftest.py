import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest
import servers
import tomlkit

from pkb import KnowledgeBase
from pkb.index.catalog import recorder
from pkb.sources import remote

# Python runs this at the start of each worker. No real file is known to hang or crash every version of a library.
_SITECUSTOMIZE = """
import os, signal, sys, time

if "pkb.index.ingest.worker" in sys.orig_argv:
    if "NO_WORKER" in os.environ:
        os._exit(1)
    os.nice = lambda increment: 0  # Beside other tests, one that hangs would never use up its time.
    from pkb.formats import table

    def noting(format, file, read=table.read):
        data = file.data
        if "UNCOUNTED" not in os.environ:
            with open(os.path.join(os.path.dirname(__file__), f"{format.kind}s"), "a") as log:
                log.write("x")
        if format.kind == "document":
            if b"HANG" in data and sys.platform != "win32":
                left, _ = signal.getitimer(signal.ITIMER_PROF)
                if left < 5:  # The test waits for this limit, and a busy machine may never give it that much.
                    signal.setitimer(signal.ITIMER_PROF, left / 20)
            while b"HANG" in data:
                pass
            while b"STALL" in data and os.path.exists(os.path.join(os.path.dirname(__file__), "stalling")):
                time.sleep(0.05)
            if "NO_LIBRARY" in os.environ:
                import a_library_that_is_missing
            if b"CRASH" in data:
                os._exit(9)
            if b"SWELL" in data:
                if os.name == "nt":  # There it is the memory in use that counts, and not what is asked for.
                    swollen = b"x" * (300 << 20)
                    time.sleep(100)
                bytearray(8 << 30)
        return read(format, file)

    table.read = noting
"""


class Extractions(NamedTuple):
    folder: Path

    def __call__(self, kind):
        """How many "documents" or "messages" the workers have read since the last call."""
        log = self.folder / kind
        count = log.stat().st_size if log.exists() else 0
        if count:  # An empty one has just been opened by a worker, which is about to write.
            log.unlink()
        return count


@pytest.fixture
def extractions(tmp_path, monkeypatch):
    """Workers count what they read, and obey a document that says HANG, STALL, CRASH or SWELL."""
    (folder := tmp_path / "site").mkdir()
    (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return Extractions(folder)


@pytest.fixture
def configure(home):
    return lambda **settings: (home / "config.toml").write_text(tomlkit.dumps(settings), "utf-8")


@pytest.fixture
def use(vault, configure, home):
    """A source called `far`, after an empty folder for notes."""

    def use(settings, **others):
        far = {"password": servers.PASSWORD_REFERENCE} | settings
        configure(sources={"notes": {"url": str(vault)}, "far": far}, download_dir=str(home / "saved"), **others)

    return use


@pytest.fixture
def synced():
    """Opens the base anew, as each command does, and syncs it."""
    with ExitStack() as stack:

        def synced():
            stack.close()
            kb = stack.enter_context(KnowledgeBase.open(watch=False))
            kb.sync()
            return kb

        yield synced


@pytest.fixture
def without_tesseract(monkeypatch):
    """Gives the function that installs it again."""
    path = os.environ["PATH"]
    folders = [folder for folder in path.split(os.pathsep) if not shutil.which("tesseract", path=folder)]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    return lambda: monkeypatch.setenv("PATH", path)


@pytest.fixture(autouse=True)
def password_and_short_pauses(monkeypatch):
    monkeypatch.setenv(servers.PASSWORD_VARIABLE, servers.PASSWORD)
    monkeypatch.setattr(remote, "RETRY_PAUSES", (0, 0.01))
    monkeypatch.setattr(recorder, "FIRST_PAUSE_SECONDS", 0.05)
