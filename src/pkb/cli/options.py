"""The options that several commands share, and opening the knowledge base that `--folder` names."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from pkb.errors import Unavailable
from pkb.paths import real_path

if TYPE_CHECKING:
    from pkb.knowledge_base import KnowledgeBase

Folders = Annotated[
    tuple[Path, ...],
    Parameter(name="--folder", help="Use this folder instead of the stored sources. It can be repeated."),
]
AsJson = Annotated[bool, Parameter(name="--json", help="Print the result as JSON.")]


def open_base(folders: Sequence[Path], *, read_only: bool = False, wait: bool = True) -> "KnowledgeBase":
    from pkb.knowledge_base import KnowledgeBase
    from pkb.sources.folder.mounts import check_macos_allows

    for folder in folders:
        if not os.path.isdir(folder.expanduser()):
            check_macos_allows(real_path(folder))
            raise Unavailable(f"The folder {folder} is missing. Check its path, or mount it.")
    return KnowledgeBase.open(*folders, read_only=read_only, wait=wait, watch=False)
