"""What several commands share: the `--folder` option, opening the base, and printing other people's text."""

import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from pkb.errors import Unavailable
from pkb.model import Derived, Result
from pkb.paths import real_path

if TYPE_CHECKING:
    from pkb.knowledge_base import KnowledgeBase

Folders = Annotated[
    tuple[Path, ...],
    Parameter(name="--folder", help="Use this folder instead of the stored sources. It can be repeated."),
]
AsJson = Annotated[bool, Parameter(name="--json", help="Print the result as JSON.")]
_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def open_base(folders: Sequence[Path], *, read_only: bool = False, wait: bool = True) -> "KnowledgeBase":
    from pkb.knowledge_base import KnowledgeBase
    from pkb.sources.mounts import check_allowed

    for folder in folders:
        if not os.path.isdir(folder.expanduser()):
            check_allowed(real_path(folder))
            raise Unavailable(f"The folder {folder} is missing. Check its path, or mount it.")
    return KnowledgeBase.open(*folders, read_only=read_only, wait=wait, watch=False)


def strip_controls(text: str) -> str:
    """A terminal obeys control characters, and mail can hold any."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def print_json(result: Result) -> None:
    print(json.dumps(result.as_json(), indent=2))


def print_caveats(answer: Derived) -> None:
    if answer.indexing:
        print(
            f"Incomplete: {answer.indexing.done:,} of {answer.indexing.total:,} are indexed. Run `pkb sync`.",
            file=sys.stderr,
        )
    if answer.notice:
        print(strip_controls(answer.notice), file=sys.stderr)
