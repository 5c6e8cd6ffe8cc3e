"""Erases files and vectors from an index that this process does not have open."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from pkb.errors import PkbError
from pkb.index.catalog import Catalog, maintenance, recording
from pkb.index.errors import CatalogDamaged
from pkb.index.index_folder import IndexFolder
from pkb.index.text.text_index import remove_stale_text
from pkb.index.vectors.sharing import SharedVectors
from pkb.index.vectors.store import GRACE_SECONDS, VectorStore, store_path


def purge_in(folder: IndexFolder, place: str, paths: Sequence[str]) -> None:
    """Erases these files of the source at `place`, by whichever root the index in `folder` reaches them."""
    files = [Path(place, path) for path in paths]
    for source in folder.coverage or ():
        inside = {file.relative_to(source.place).as_posix() for file in files if file.is_relative_to(source.place)}
        if inside:
            with suppress(CatalogDamaged), closing(Catalog(folder.catalog)) as catalog:
                _purge(catalog, source.name, inside)


def erase_unfinished(folder: IndexFolder) -> None:
    """Erases a folder that could not be filled. The folder goes first, since that makes room on a full disk."""
    shutil.rmtree(folder.path, ignore_errors=True)
    with_vector_store(lambda store: store.drop_owners(folder.catalog))


def forget_vectors(folder: IndexFolder, others: Sequence[IndexFolder], state: str | None) -> None:
    """Erases the vectors that only `folder` used, also from a team's `state`.

    If a source has only moved, its vectors are wanted again. The unused ones then go once the new index has its own.
    """
    with_vector_store(lambda store: store.drop_owners(folder.catalog))
    claimed = [other for other in others if other.claims()]
    now = [source for other in claimed for source in other.coverage or ()]
    has_moved = any(old.name == new.name and old.place != new.place for old in folder.coverage or () for new in now)
    if not has_moved:
        with closing(SharedVectors(state)) as sharing:
            with_vector_store(lambda store: sharing.forget(store.sweep(GRACE_SECONDS)))


def forget_changed_vectors(catalog: Catalog) -> None:
    with_vector_store(lambda store: store.forget_changed(catalog))


def with_vector_store(use: Callable[[VectorStore], object]) -> None:
    """Calls `use` if there is a store. Its failures are ignored, since damaged vectors are computed again anyway."""
    if store_path().exists():
        with suppress(PkbError), closing(VectorStore()) as store:
            use(store)


def _purge(catalog: Catalog, source: str, paths: set[str]) -> None:
    maintenance.forget_files(catalog, source, lambda path: path in paths)
    with recording(catalog, source) as recorder:
        recorder.require_full_scan()
    maintenance.erase_deleted(catalog)
    remove_stale_text(catalog)
    forget_changed_vectors(catalog)
