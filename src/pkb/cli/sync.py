"""`pkb sync`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from threading import Event, Thread
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from pkb.cli.options import Folders, harmless, open_base
from pkb.cli.status import counted
from pkb.errors import Unavailable

if TYPE_CHECKING:
    from pkb.knowledge_base import KnowledgeBase


def sync(*, folders: Folders = (), vectors: Annotated[bool, Parameter(negative="--no-vectors")] = True) -> None:
    """Bring the index up to date, and return when it is complete.

    Args:
        vectors: Also compute what search by meaning needs.
    """
    with open_base(folders, wait=False) as kb:
        with _progress_bar(kb) if sys.stderr.isatty() else nullcontext():
            kb.sync(vectors=vectors)
        status = kb.status()
    problems = len(status.problems) + (status.more_problems or 0)
    print(f"{counted(status)}." + f" {problems:,} with problems: see `pkb status`." * bool(problems))
    away = {f"{source.name}:" for source in status.sources if not source.available}
    if reasons := [f"{problem.id} {problem.reason}" for problem in status.problems if problem.id in away]:
        raise Unavailable(harmless("\n".join(reasons)))


@contextmanager
def _progress_bar(kb: "KnowledgeBase") -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    bar = Progress(
        "{task.description}",
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
    )
    task, done = bar.add_task("Indexing", total=None), Event()

    def follow() -> None:
        while not done.wait(0.5):
            if progress := kb.progress:
                bar.update(task, completed=progress.done, total=progress.total)
            elif progress := kb.vector_progress:
                bar.update(task, description="Computing vectors", completed=progress.done, total=progress.total)

    with bar:
        (thread := Thread(target=follow, daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()
