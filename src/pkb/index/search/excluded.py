"""Finds the files that a vault excludes from Obsidian's searches. They are indexed, and left out of each query."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pydantic_core import SchemaError, SchemaValidator, core_schema
from tantivy import Query

from pkb.formats.names import with_parents
from pkb.index.catalog import Catalog, StoredItem
from pkb.index.search.conditions import SearchContext
from pkb.index.search.filters import paths_named
from pkb.index.text.analysis import fold
from pkb.index.text.reader import all_of, any_of, without
from pkb.sources.base import Source
from pkb.sources.obsidian import excluded_files


class _CachedRoots(NamedTuple):
    """The paths that some filters exclude. They hold for as long as the catalog stays at `position`."""

    filters: Sequence[str]
    position: object
    roots: set[str]


_cached_roots = WeakKeyDictionary[Source, _CachedRoots]()


class ExcludedFiles:
    def __init__(self, catalog: Catalog, sources: Iterable[Source]) -> None:
        self._catalog = catalog
        self._roots: dict[str, set[str]] = {}
        """By source, the folders and files that are excluded as a whole, as `path:` has indexed them."""
        self.problems: list[str] = []
        for source in sources:
            filters = excluded_files(source)
            self.problems += [_unusable_notice(one) for one in filters if not _matcher(one)]
            if roots := self._roots_in(source, filters):
                self._roots[source.name] = roots

    def query(self, context: SearchContext, asked_paths: Iterable[str]) -> Query | None:
        """Matches the excluded files, except those that the query names with `path:`.

        To name a folder further up than an excluded one is not to name the files in that.
        """
        if not self._roots:
            return None
        paths, in_source = context.values_of("path"), context.values_of("source")
        named = [path for written in asked_paths for path in paths_named(paths, written) or ()]
        queries = []
        for source, roots in self._roots.items():
            wanted = [path for path in named if not roots.isdisjoint(with_parents(path))]
            excluded = without(paths.any_of(roots), paths.any_of(wanted))
            queries.append(all_of([in_source.any_of([fold(source)]), excluded]))
        return any_of(queries)

    def notice_about(self, item: StoredItem) -> str:
        roots = self._roots.get(item.source, ())
        root = next((path for path in with_parents(item.path) if fold(path) in roots), item.path)
        return f'Files that Obsidian excludes were left out. To search them, name them, as in path:"{root}".'

    def _roots_in(self, source: Source, filters: Sequence[str]) -> set[str]:
        """Returns the excluded folders and files. Most filters are folders, which need no look at the files."""
        folders = [one for one in filters if one.endswith("/") and not _is_regex(one)]
        others = [one for one in filters if one not in folders]
        roots = {fold(folder.removesuffix("/")) for folder in folders}
        if others:
            roots |= self._roots_matching(source, others)
        return roots

    def _roots_matching(self, source: Source, filters: Sequence[str]) -> set[str]:
        position = self._catalog.changes.position()
        known = _cached_roots.get(source)
        if not known or (known.filters, known.position) != (filters, position):
            paths = set(self._catalog.files.versions(source.name, "").by_path)
            excluded: set[str] = set()
            for written in filters:
                if matches := _matcher(written):
                    excluded.update(filter(matches, paths))
            known = _cached_roots[source] = _CachedRoots(filters, position, _roots_of(excluded, paths - excluded))
        return known.roots


def _roots_of(excluded: set[str], kept: set[str]) -> set[str]:
    """Lets a folder stand for its files if none of them is kept, which keeps the query small."""
    kept_folders = {path.rpartition("/")[0] for path in kept}
    with_kept_files = {parent for folder in kept_folders for parent in with_parents(folder)}
    roots = set()
    for path in excluded:
        wholly_excluded = [part for part in with_parents(path) if part not in with_kept_files]
        roots.add(fold(min(wholly_excluded, key=len, default=path)))
    return roots


def _is_regex(written: str) -> bool:
    return len(written) > 2 and written.startswith("/") and written.endswith("/")


@lru_cache(maxsize=1000)
def _matcher(written: str) -> Callable[[str], object] | None:
    """Returns a test for paths that ignores letter case, or None if the filter is a pattern that cannot be used.

    A pattern goes to Rust's engine, which takes linear time where Python's could hang.
    """
    if not _is_regex(written):
        return re.compile(re.escape(written), re.IGNORECASE).match
    try:
        schema = core_schema.str_schema(pattern=f"(?i){written[1:-1]}", regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python
    except SchemaError:
        return None


def _unusable_notice(written: str) -> str:
    return (
        f"Obsidian's filter of excluded files {written[:100]!r} was not applied: it is not valid or is too large, "
        "or it has a lookaround or a backreference."
    )
