"""Chooses the index folder that a base uses, creates it if need be, and erases the folders that no base uses."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from filelock import FileLock

from pkb.config import cache_folder, config_path, private_folder
from pkb.config_file import ConfigFile
from pkb.errors import PkbError
from pkb.index.catalog import Catalog
from pkb.index.catalog.schema import FORMAT
from pkb.index.erasing import erase_unfinished, forget_vectors, purge_in
from pkb.index.errors import CatalogDamaged
from pkb.index.index_folder import BaseIdentity, IndexFolder, SourceCoverage, coverage_in, coverage_of
from pkb.index.locks import is_held, take_if_free
from pkb.index.seeding import seed_from
from pkb.sources.base import Source
from pkb.sources.ids import Sources


def open_folder(
    sources: Sources, config_file: ConfigFile | None, state: str | None
) -> tuple[IndexFolder, FileLock | None]:
    """Returns the folder for these sources, and a lock that keeps it from being erased while it is in use."""
    if config_file:
        base = BaseIdentity(str(config_file.path), [str(folder) for folder in config_file.folders])
    else:
        base = BaseIdentity(None, [coverage_of(sources)[0].place])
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
    """Erases what the settings no longer cover, and the folders of earlier formats.

    A folder that is in use stays until its last user leaves. `state` is a team's database, which holds copies of the
    vectors.
    """
    with _locked():
        _erase_uncovered(state)


def purge_elsewhere(own: IndexFolder, source: Source, paths: list[str], state: str | None) -> None:
    """Erases these files from all other indexes, since other bases may hold them too.

    An index that cannot be opened for that is erased as a whole, even while it is in use.
    """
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
    """Lists the index folders, except those of a later version of pkb, which must be left alone."""
    folders = []
    for path in sorted(cache_folder("index").iterdir()):
        name = re.fullmatch(r"(?P<format>[0-9]+)-\w+", path.name)
        if name and int(name["format"]) <= FORMAT:
            folders.append(IndexFolder(path))
    return folders


def _claim_for(base: BaseIdentity, sources: Sources) -> IndexFolder:
    """Moves the base's claim to the folder that covers exactly `sources`."""
    folders, coverage = _folders(), coverage_of(sources)
    chosen = next((folder for folder in folders if folder.coverage == coverage), None)
    if not chosen:
        chosen = _create(sources, _best_seed(folders, base, coverage))
    chosen.claim(base)
    for folder in folders:
        if folder.path != chosen.path:
            folder.release(base)
    return chosen


def _best_seed(folders: list[IndexFolder], base: BaseIdentity, coverage: list[SourceCoverage]) -> IndexFolder | None:
    """Chooses the folder that a new one starts as a copy of: the one that shares the most sources.

    Another base's folder will do only if it has no further sources, since dropping a source can cost more than reading
    everything anew.
    """
    if any(base in folder.claims() and not folder.coverage for folder in folders):
        return None  # The base's own index was damaged, perhaps by what was copied into it.
    wanted = {source.place for source in coverage}
    best, best_rank = None, (0, 0)
    for folder in folders:
        places = {source.place for source in folder.coverage or ()}
        shared, surplus = len(places & wanted), len(places - wanted)
        rank = shared, -surplus
        if rank > best_rank and (not surplus or base in folder.claims()):
            best, best_rank = folder, rank
    return best


def _create(sources: Sources, seed: IndexFolder | None) -> IndexFolder:
    folder = IndexFolder(private_folder(cache_folder("index") / f"{FORMAT}-{token_hex(8)}"))
    try:
        if seed:
            seed_from(seed, folder, sources)
        else:
            Catalog.create(folder.catalog).close()
        folder.finish(coverage_of(sources))
    except (PkbError, OSError) as error:
        erase_unfinished(folder)  # On a full disk, each attempt would leave another.
        if seed and isinstance(error, CatalogDamaged):
            return _create(sources, None)
        raise
    return folder


def _is_in_use(folder: IndexFolder) -> bool:
    return any(map(is_held, folder.path.rglob("*.lock")))


def _erase_uncovered(state: str | None, is_spared: Callable[[IndexFolder], bool] = _is_in_use) -> None:
    for folder in _folders():
        if not folder.coverage:
            continue
        for base in folder.claims():
            with suppress(PkbError, OSError):  # Its index stays until its settings can be read and followed.
                _follow_settings(folder, base)
    for folder in _folders():
        is_wanted = folder.coverage and folder.claims()
        if not is_wanted and not is_spared(folder):
            if folder.coverage:  # The vectors of a damaged or outdated index are kept for its successor.
                forget_vectors(folder, _folders(), state)
                folder.abandon()
            shutil.rmtree(folder.path, ignore_errors=True)


def _follow_settings(folder: IndexFolder, base: BaseIdentity) -> None:
    """Moves the claim of a base whose settings have changed, so that what it still covers is copied first."""
    if base.config != str(config_path()):
        return
    config_file = ConfigFile(list(map(Path, base.places)))
    if coverage_in(config_file.load().sources) == folder.coverage:
        return
    if settings := config_file.load(once_saved=True).sources:
        _claim_for(base, Sources(settings))
    else:
        folder.release(base)
