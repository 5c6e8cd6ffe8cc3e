"""`pkb sync`: brings the index up to date, and shows its progress."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from pkb.cli.options import Folders, open_base
from pkb.cli.output import strip_controls
from pkb.cli.status import describe_counts
from pkb.errors import PkbError, Unavailable

if TYPE_CHECKING:
    from pkb.knowledge_base import KnowledgeBase

_BAR_SECONDS = 0.5
LINE_SECONDS = 5.0
"""The time between two lines of progress, where there is no terminal to show a bar."""


def sync(*, folders: Folders = (), vectors: Annotated[bool, Parameter(negative="--no-vectors")] = True) -> None:
    """Bring the index up to date, and return when it is complete.

    Args:
        vectors: Also compute what search by meaning needs.
    """
    with open_base(folders, wait=False) as kb:
        with _progress_bar(kb) if sys.stderr.isatty() else _reporting_progress(kb, _print_line, LINE_SECONDS):
            kb.sync(vectors=vectors)
        status = kb.status()
    problems = len(status.problems) + (status.more_problems or 0)
    remark = f" {problems:,} with problems: see `pkb status`." if problems else ""
    print(f"{describe_counts(status)}.{remark}")
    sources = {f"{source.name}:" for source in status.sources}
    if reasons := [f"{problem.id} {problem.reason}" for problem in status.problems if problem.id in sources]:
        raise Unavailable(strip_controls("\n".join(reasons)))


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
    task = bar.add_task("Indexing", total=None)

    def show(step: str, done: int, total: int) -> None:
        bar.update(task, description=step, completed=done, total=total)

    with bar, _reporting_progress(kb, show, _BAR_SECONDS):
        yield


def _print_line(step: str, done: int, total: int) -> None:
    print(f"{step}: {done:,} of {total:,}", file=sys.stderr, flush=True)


@contextmanager
def _reporting_progress(kb: "KnowledgeBase", show: Callable[[str, int, int], None], seconds: float) -> Iterator[None]:
    """Calls `show` with the progress every `seconds`, from another thread, while the block runs."""
    done = Event()

    def follow() -> None:
        while not done.wait(seconds):
            with suppress(PkbError):  # The sync itself reports it.
                if progress := kb.progress:
                    show("Indexing", progress.done, progress.total)
                elif progress := kb.vector_progress:
                    show("Computing vectors", progress.done, progress.total)

    thread = Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
