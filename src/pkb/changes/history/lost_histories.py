"""Finds the histories that have lost their folder.

A history is stored under the path of its folder, so a vault that is renamed or moved leaves it behind.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from pkb.errors import Conflict, NotFound
from pkb.paths import fold_name, quote_for_shell, real_path
from pkb.sources.folder.mounts import holds_files, why_macos_refuses
from pkb.state.change_log import ChangeLog

_MOST_NAMED = 5


def lost_histories_notice(log: ChangeLog, own: Path) -> str | None:
    """Names the lost histories, with the commands that adopt or erase them. `own` is the folder in use."""
    lost = [(store, changes) for store, changes in log.stores().items() if _is_lost(store, own)]
    new_place = quote_for_shell(str(own)) if os.path.isdir(own) else "NEW_FOLDER"
    sentences = [
        f"The history of {store} ({changes:,} change{'s' if changes > 1 else ''}) has lost its folder. "
        f"If those notes have moved here, run `pkb history --adopt {quote_for_shell(store)} --folder {new_place}`."
        for store, changes in lost[:_MOST_NAMED]
    ]
    if len(lost) > _MOST_NAMED:
        sentences.append(f"So have {len(lost) - _MOST_NAMED:,} older ones.")
    if lost:
        sentences.append("`pkb history --forget FOLDER` erases one that is no longer needed.")
    return " ".join(sentences) or None


def find_lost_history(log: ChangeLog, folder: str | Path, unchanged: Iterable[str] = ()) -> tuple[str, int]:
    """Returns the key under which the history of `folder` is stored, and its number of changes.

    `unchanged` are further stores that may be meant, although the log holds no change of theirs.
    """
    stores = dict.fromkeys(unchanged, 0) | log.stores()
    given = Path(folder).expanduser()
    # What is at that path now may be a link to the new place.
    spellings = [os.path.abspath(given), str(given.resolve()), str(real_path(given))]
    store = next((spelling for spelling in spellings if spelling in stores), None)
    if store is None:
        raise NotFound(f"No history belongs to {spellings[0]}. `pkb status` names those that have lost their folder.")
    if _is_in_use(store):
        raise Conflict(f"{store} is still there and holds files, so its history stays with it.")
    return store, stores[store]


def other_spellings(stores: Iterable[str], own: Path) -> list[str]:
    """Returns the stores whose paths lead to `own`, but differ in letter case or Unicode form.

    Version 0.1.0 kept a history under the path as it was typed, and a folder can be renamed to another case.
    """
    alike = [store for store in stores if store != str(own) and fold_name(store) == fold_name(str(own))]
    return [store for store in alike if real_path(store) == own]


def _is_lost(store: str, own: Path) -> bool:
    """Whether a store's folder is gone or empty. The folder in use may be empty, as its last note can be deleted."""
    is_folder = os.path.isabs(store)
    return is_folder and not _is_in_use(store) and not (store == str(own) and os.path.isdir(own))


def _is_in_use(store: str) -> bool:
    """Whether the path is no symlink, and is a folder that holds files or that macOS does not let pkb list."""
    return os.path.realpath(store) == store and (holds_files(Path(store)) or bool(why_macos_refuses(Path(store))))
