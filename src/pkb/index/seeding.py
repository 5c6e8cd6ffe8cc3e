"""Starts a new index as a copy of an earlier one, and drops from it what the settings no longer cover."""

import shutil
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from pkb.index.catalog import Catalog, maintenance
from pkb.index.erasing import forget_changed_vectors, with_vector_store
from pkb.index.index_folder import IndexFolder, SourceCoverage, coverage_of
from pkb.index.text.text_index import remove_stale_text
from pkb.sources.base import Source
from pkb.sources.ids import Sources


def seed_from(seed: IndexFolder, folder: IndexFolder, sources: Sources) -> None:
    """Fills `folder` from `seed`.

    The text index and the vectors are copied before the catalog, so that neither is ahead of it if another process
    writes meanwhile.
    """
    _copy_text_index(seed.path, folder.path)
    with_vector_store(lambda store: store.copy_owners(seed.catalog, folder.catalog))
    with closing(Catalog(seed.catalog)) as original:
        original.copy_to(folder.catalog)
    with closing(Catalog(folder.catalog)) as catalog:
        if _fit_to_sources(catalog, seed.coverage or [], sources):
            maintenance.erase_deleted(catalog)
            catalog.shrink()
            forget_changed_vectors(catalog)
        remove_stale_text(catalog)


def _copy_text_index(seed: Path, folder: Path) -> None:
    """Copies the text index. A copy that a merge has torn counts as damaged, and is rebuilt from the catalog."""
    for meta in seed.glob("text-*/meta.json"):
        with suppress(OSError):
            content = meta.read_bytes()
            copy = shutil.copytree(meta.parent, folder / meta.parent.name, ignore=shutil.ignore_patterns("*.lock"))
            Path(copy, meta.name).write_bytes(content)


def _fit_to_sources(catalog: Catalog, before: Sequence[SourceCoverage], sources: Sources) -> bool:
    """Fits a copied catalog to `sources`. Returns whether traces of deleted items must now be erased.

    That is so if anything was dropped, or if items that were deleted earlier may lie outside the new coverage.
    """
    unmatched = coverage_of(sources)
    names = {}
    has_dropped = False
    for old in before:
        new = next((source for source in unmatched if source.place == old.place), None)
        if new:
            unmatched.remove(new)
            names[old.name] = new.name
            has_dropped |= _apply_exclusions(catalog, old, new, sources[new.name])
        else:
            has_dropped |= maintenance.forget_source(catalog, old.name)
            has_dropped |= maintenance.has_deleted(catalog)
    maintenance.rename_sources(catalog, names, sources.id_of)
    return has_dropped


def _apply_exclusions(catalog: Catalog, old: SourceCoverage, new: SourceCoverage, source: Source) -> bool:
    """Applies a source's new `exclude` and `junk`. The result is that of `_fit_to_sources`."""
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
