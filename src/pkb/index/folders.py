"""All of a user's index folders: which one a base uses, what a new one inherits, and which are erased."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from filelock import FileLock

from pkb.config import ConfigFile, cache_folder, config_path, private_folder
from pkb.errors import PkbError
from pkb.index.catalog import Catalog
from pkb.index.catalog.schema import FORMAT
from pkb.index.errors import CatalogDamaged
from pkb.index.folder import Base, Coverage, IndexFolder, coverage_in, coverage_of
from pkb.index.inheritance import forget_vectors, inherit, purge_in
from pkb.index.locks import is_held, take_if_free
from pkb.sources.base import Source
from pkb.sources.ids import Sources


def open_folder(
    sources: Sources, config_file: ConfigFile | None, state: str | None
) -> tuple[IndexFolder, FileLock | None]:
    """With a lock that keeps it from being erased while it is in use."""
    if config_file:
        base = Base(str(config_file.path), [str(folder) for folder in config_file.folders])
    else:
        base = Base(None, [coverage_of(sources)[0].place])
    with _locked():
        folder = _claim_for(base, sources)
        for left_behind in folder.path.glob("user-*.lock"):
            if not is_held(left_behind):
                with suppress(OSError):
                    left_behind.unlink()
        in_use = take_if_free(folder.path / f"user-{token_hex(4)}.lock")
        _erase_uncovered(state)
    return folder, in_use


def erase_uncovered(state: str | None) -> None:
    """What the settings no longer cover, and the folders of earlier formats. One that is in use waits for its end."""
    with _locked():
        _erase_uncovered(state)


def purge_elsewhere(own: IndexFolder, source: Source, paths: list[str], state: str | None) -> None:
    """Other bases may hold the same files. An index that cannot be opened for that is erased, even while in use."""
    with _locked():
        _erase_uncovered(state, is_spared=lambda folder: bool(folder.coverage) and _is_in_use(folder))
        place = coverage_of([source])[0].place
        for folder in _folders():
            if folder.path != own.path:
                purge_in(folder, place, paths)


@contextmanager
def _locked() -> Iterator[None]:
    with FileLock(cache_folder("index") / "folders.lock"):
        yield


def _folders() -> list[IndexFolder]:
    """Those of a later version are not ours to touch."""
    named = {path: re.fullmatch(r"([0-9]+)-\w+", path.name) for path in cache_folder("index").iterdir()}
    return [IndexFolder(path) for path, name in sorted(named.items()) if name and int(name[1]) <= FORMAT]


def _claim_for(base: Base, sources: Sources) -> IndexFolder:
    folders, coverage = _folders(), coverage_of(sources)
    chosen = next((folder for folder in folders if folder.coverage == coverage), None)
    if not chosen:
        chosen = _create(sources, _best_to_inherit(folders, base, coverage))
    chosen.claim(base)
    for folder in folders:
        if folder.path != chosen.path:
            folder.release(base)
    return chosen


def _best_to_inherit(folders: list[IndexFolder], base: Base, coverage: list[Coverage]) -> IndexFolder | None:
    """Another base's will do only if it has no further sources, since to drop one can cost more than to read anew."""
    if any(base in folder.claims() and not folder.coverage for folder in folders):
        return None  # Its own was damaged, perhaps by what it had inherited.
    wanted = {source.place for source in coverage}
    best, best_rank = None, (0, 0)
    for folder in folders:
        places = {source.place for source in folder.coverage or ()}
        rank = len(places & wanted), -len(places - wanted)
        if rank > best_rank and (places <= wanted or base in folder.claims()):
            best, best_rank = folder, rank
    return best


def _create(sources: Sources, donor: IndexFolder | None) -> IndexFolder:
    folder = IndexFolder(private_folder(cache_folder("index") / f"{FORMAT}-{token_hex(8)}"))
    if donor:
        try:
            inherit(donor, folder, sources)
        except CatalogDamaged:
            return _create(sources, None)
    else:
        Catalog.create(folder.catalog).close()
    folder.finish(coverage_of(sources))
    return folder


def _is_in_use(folder: IndexFolder) -> bool:
    return any(map(is_held, folder.path.rglob("*.lock")))


def _erase_uncovered(state: str | None, is_spared: Callable[[IndexFolder], bool] = _is_in_use) -> None:
    """A team's `state` holds copies of the vectors."""
    for folder in _folders():
        for base in folder.claims() if folder.coverage else ():
            with suppress(PkbError, OSError):  # Its index stays until its settings can be read and followed.
                _follow_settings(folder, base)
    for folder in _folders():
        is_wanted = folder.coverage and folder.claims()
        if not is_wanted and not is_spared(folder):
            if folder.coverage:  # Those of a damaged index or an earlier format are wanted again by the next.
                forget_vectors(folder, _folders(), state)
                folder.abandon()
            shutil.rmtree(folder.path, ignore_errors=True)


def _follow_settings(folder: IndexFolder, base: Base) -> None:
    """What the base still covers is handed on before the rest is erased."""
    if base.config != str(config_path()):
        return
    config_file = ConfigFile(list(map(Path, base.places)))
    if coverage_in(config_file.load().sources) == folder.coverage:
        return
    if settings := config_file.load(once_saved=True).sources:
        _claim_for(base, Sources(settings))
    else:
        folder.release(base)
