"""`pkb history` and `pkb undo`."""

import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from rich.console import Console
from rich.text import Text

from pkb.cli.options import Folders, open_base
from pkb.cli.output import strip_controls
from pkb.cli.sources import follow_move
from pkb.errors import InvalidInput
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Change, History
from pkb.paths import real_path

_COLOURS = {"+": "green", "-": "red", "@": "cyan", "r": "bold", "\\": "dim"}
"""The style of a diff's line, by its first character. An "r" begins `rename from` and `rename to`."""
_FILE_HEADER = re.compile(r"--- (?:a/|/dev/null)|\+\+\+ (?:b/|/dev/null)")


def history(
    id: str | None = None,
    /,
    *,
    change: str | None = None,
    limit: int = 20,
    outside: Annotated[bool, Parameter(negative="")] = False,
    purge: Annotated[bool, Parameter(negative="")] = False,
    adopt: Path | None = None,
    forget: Path | None = None,
    folders: Folders = (),
) -> None:
    """List the latest changes, or show those of one note with their diffs: `pkb history Plan.md`.

    Args:
        id: A note, under its present name or the one that it was deleted under.
        change: Show the diff of this change.
        limit: How many changes to show; 0 is all.
        outside: Also show what other programs have changed or deleted.
        purge: Erase this note's past for good. The note itself stays.
        adopt: Take over the history of this folder, which the notes were in before they were moved or renamed.
        forget: Erase for good the history of this folder, which is gone.
    """
    if (adopt or forget) and (id or change or purge or (adopt and forget)):
        raise InvalidInput("--adopt and --forget each take a folder, and go with nothing but --folder.")
    if purge and (change or not id):
        raise InvalidInput("--purge erases the whole past of one note. Name just that: `pkb history Plan.md --purge`.")
    with open_base(folders, wait=False) as kb:
        if adopt:
            _adopt(kb, adopt)
            return
        if forget:
            print(f"Erased the {kb.forget_history(forget)} change(s) of {forget}.")
            return
        if purge and id:
            _purge(kb, id)
            return
        pages = _pages(kb, id, change, outside)
        changes = (entry for page in pages for entry in page.changes)
        if change:
            limit = 1
        shown = list(islice(changes, limit) if limit > 0 else changes)
        for entry in shown:
            _print_change(entry)
            if id or change:
                _print_diff(_pages(kb, id, entry.change))
        if not shown:
            print("No changes are recorded." + ("" if outside else " --outside adds those of other programs."))
        if not (shown or id) and (notice := kb.status().notice):
            print(strip_controls(notice))


def undo(change: str, /, *, folders: Folders = ()) -> None:
    """Take a change back, and keep later edits to other lines: `pkb undo 12`.

    Args:
        change: The change's number, from `pkb history`.
    """
    with open_base(folders, wait=False) as kb:
        undone = kb.undo(change)
        if undone.change is None:
            print(strip_controls(undone.notice or ""))
            return
        _print_diff(_pages(kb, None, undone.change))
        print(strip_controls(f"Undid change {change} as change {undone.change}. {undone.notice or ''}".strip()))


def _purge(kb: KnowledgeBase, id: str) -> None:
    count = kb.purge(id)
    print(f"Erased {id} from {count} change(s).")
    if not count:
        print("If you expected some, give the path that `pkb history` shows. --purge takes no title or alias.")


def _adopt(kb: KnowledgeBase, old: Path) -> None:
    print(f"Took over {kb.adopt_history(old)} change(s) from {old}.")
    if kb.notes_folder and (name := follow_move(real_path(old), kb.notes_folder)):
        print(f"The source {name} is now {kb.notes_folder}, with its settings.")


def _pages(kb: KnowledgeBase, id: str | None, change: str | None, outside: bool = False) -> Iterator[History]:
    page = kb.history(id=id, change=change, outside=outside)
    if page.notice:
        print(strip_controls(page.notice), file=sys.stderr)
    yield page
    while page.next_cursor:
        page = kb.history(id=id, change=change, cursor=page.next_cursor, outside=outside)
        yield page


def _print_change(change: Change) -> None:
    ids = ", ".join(change.ids) + (f" and {change.more_ids} more" if change.more_ids else "")
    remarks = [change.by and f"by {change.by}", change.status, *(change.conflicts or [])]
    line = Text.assemble(
        (f"{change.change:>5}", "bold yellow"),
        (f"  {change.time[:16].replace('T', ' ')}", "dim"),
        f"  {change.operation:<7}  {strip_controls(ids)}",
        ("".join(f"  [{strip_controls(remark)}]" for remark in remarks if remark), "magenta"),
    )
    Console(soft_wrap=True).print(line)


def _print_diff(pages: Iterator[History]) -> None:
    text = Text()
    diff = "".join(page.diff or "" for page in pages)
    for line in diff.split("\n")[:-1]:
        style = "bold" if _FILE_HEADER.match(line) else _COLOURS.get(line[:1])
        text.append(f"{strip_controls(line)}\n", style)
    Console(soft_wrap=True).print(text)
