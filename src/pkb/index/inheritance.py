"""A new index as a copy of an earlier one, less what the settings no longer cover."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from pkb.errors import PkbError
from pkb.index.catalog import Catalog, maintenance, recording
from pkb.index.errors import CatalogDamaged
from pkb.index.folder import Coverage, IndexFolder, coverage_of
from pkb.index.text.text_index import remove_stale_text
from pkb.index.vectors.sharing import Sharing
from pkb.index.vectors.store import GRACE_SECONDS, Store, store_path
from pkb.sources.base import Source
from pkb.sources.ids import Sources


def inherit(donor: IndexFolder, folder: IndexFolder, sources: Sources) -> None:
    """The followers are copied first, so that none is ahead of the catalog if another process writes meanwhile."""
    _copy_text(donor.path, folder.path)
    _with_vectors(lambda store: store.copy_owners(donor.catalog, folder.catalog))
    with closing(Catalog(donor.catalog)) as original:
        original.copy_to(folder.catalog)
    with closing(Catalog(folder.catalog)) as catalog:
        if _adapt(catalog, donor.coverage or [], sources):
            maintenance.erase_deleted(catalog)
            catalog.shrink()
            _forget_changed_vectors(catalog)
        remove_stale_text(catalog)


def forget_vectors(folder: IndexFolder, others: Sequence[IndexFolder], state: str | None) -> None:
    """If a source has only moved, they are wanted again, and the rest go once the new index has its vectors."""
    _with_vectors(lambda store: store.drop_owners(folder.catalog))
    now = [source for other in others if other.claims() for source in other.coverage or ()]
    has_moved = any(old.name == new.name and old.place != new.place for old in folder.coverage or () for new in now)
    if not has_moved:
        with closing(Sharing(state)) as sharing:
            _with_vectors(lambda store: sharing.forget(store.sweep(GRACE_SECONDS)))


def purge_in(folder: IndexFolder, place: str, paths: Sequence[str]) -> None:
    """Erase these files of the source at `place`, by whichever root the index reaches them."""
    files = [Path(place, path) for path in paths]
    for source in folder.coverage or ():
        if inside := {file.relative_to(source.place).as_posix() for file in files if file.is_relative_to(source.place)}:
            with suppress(CatalogDamaged), closing(Catalog(folder.catalog)) as catalog:
                maintenance.forget_files(catalog, source.name, inside.__contains__)
                with recording(catalog, source.name) as record:
                    record.source_outdated()
                maintenance.erase_deleted(catalog)
                remove_stale_text(catalog)
                _forget_changed_vectors(catalog)


def _forget_changed_vectors(catalog: Catalog) -> None:
    _with_vectors(lambda store: store.forget_changed(catalog))


def _with_vectors(use: Callable[[Store], object]) -> None:
    """If they are damaged, they are computed again anyway."""
    if store_path().exists():
        with suppress(PkbError), closing(Store()) as store:
            use(store)


def _copy_text(donor: Path, folder: Path) -> None:
    """A copy that a merge has torn counts as damaged, and is built again from the catalog."""
    for meta in donor.glob("text-*/meta.json"):
        with suppress(OSError):
            content = meta.read_bytes()
            copy = shutil.copytree(meta.parent, folder / meta.parent.name, ignore=shutil.ignore_patterns("*.lock"))
            Path(copy, meta.name).write_bytes(content)


def _adapt(catalog: Catalog, before: Sequence[Coverage], sources: Sources) -> bool:
    """True if anything was dropped, or if what was deleted earlier may have left traces that are no longer covered."""
    unmatched, names, has_dropped = coverage_of(sources), {}, False
    for old in before:
        new = next((source for source in unmatched if source.place == old.place), None)
        if new:
            unmatched.remove(new)
            names[old.name] = new.name
            has_dropped |= _narrow(catalog, old, new, sources[new.name])
        else:
            has_dropped |= maintenance.forget_source(catalog, old.name)
            has_dropped |= maintenance.has_deleted(catalog)
    maintenance.rename_sources(catalog, names, sources.id_of)
    return has_dropped


def _narrow(catalog: Catalog, old: Coverage, new: Coverage, source: Source) -> bool:
    if (old.exclusions, old.junk) == (new.exclusions, new.junk):
        return False
    maintenance.forget_scan(catalog, old.name)
    guards = source.guards
    labelled = catalog.mail.paths_with_label(old.name, guards.excludes_label)
    has_dropped = maintenance.forget_files(catalog, old.name, lambda path: path in labelled or guards.excludes(path))
    if old.junk and not new.junk:
        has_dropped |= maintenance.forget_junk(catalog, old.name, guards.skips_mail_in)
    elif new.junk and not old.junk:
        maintenance.reconsider_junk(catalog, old.name)
    return has_dropped or maintenance.has_deleted(catalog)
