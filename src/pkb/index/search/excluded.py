"""The files that a vault excludes from Obsidian's searches. They are indexed, and left out of each query."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pydantic_core import SchemaError, SchemaValidator, core_schema
from tantivy import Query

from pkb.formats.names import with_parents
from pkb.index.catalog import Catalog, StoredItem
from pkb.index.search.filters import paths_named
from pkb.index.search.values import Condition, Searched
from pkb.index.text.analysis import fold
from pkb.index.text.reader import all_of, any_of, without
from pkb.sources.base import Source
from pkb.sources.obsidian import excluded_files


class _Matched(NamedTuple):
    """What some filters matched, for as long as the catalog stays at `position`."""

    filters: Sequence[str]
    position: object
    roots: set[str]


_matched = WeakKeyDictionary[Source, _Matched]()


class ExcludedFiles:
    def __init__(self, catalog: Catalog, sources: Iterable[Source]) -> None:
        self._catalog = catalog
        self._roots: dict[str, set[str]] = {}
        """By source, the folders and files that are excluded as a whole, as `path:` has indexed them."""
        self.problems: list[str] = []
        for source in sources:
            filters = excluded_files(source)
            self.problems += [_unusable(one) for one in filters if not _matcher(one)]
            if roots := self._roots_in(source, filters):
                self._roots[source.name] = roots

    def query(self, searched: Searched, asked: Iterable[Condition]) -> Query | None:
        """Those that no `path:` among those `asked` names. To name a folder further up is not to name them."""
        if not self._roots:
            return None
        paths, in_source = searched.values_of("path"), searched.values_of("source")
        named = [path for one in asked if one.name == "path" for path in paths_named(paths, one.value) or ()]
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
        """Most filters are folders, which need no look at the files."""
        folders = [one for one in filters if one.endswith("/") and not _is_regex(one)]
        others = [one for one in filters if one not in folders]
        roots = {fold(folder.removesuffix("/")) for folder in folders}
        return roots | self._matched_in(source, others) if others else roots

    def _matched_in(self, source: Source, filters: Sequence[str]) -> set[str]:
        position, known = self._catalog.changes.position(), _matched.get(source)
        if not known or (known.filters, known.position) != (filters, position):
            paths = set(self._catalog.files.versions(source.name, "").by_path)
            excluded = {path for matches in filter(None, map(_matcher, filters)) for path in filter(matches, paths)}
            known = _matched[source] = _Matched(filters, position, _roots_of(excluded, paths - excluded))
        return known.roots


def _roots_of(excluded: set[str], kept: set[str]) -> set[str]:
    """A folder stands for its files if none of them is kept, which keeps the query small."""
    mixed = {parent for folder in {path.rpartition("/")[0] for path in kept} for parent in with_parents(folder)}
    roots = {
        min((part for part in with_parents(path) if part not in mixed), key=len, default=path) for path in excluded
    }
    return set(map(fold, roots))


def _is_regex(written: str) -> bool:
    return len(written) > 2 and written.startswith("/") and written.endswith("/")


@lru_cache(maxsize=1000)
def _matcher(written: str) -> Callable[[str], object] | None:
    """Letter case does not matter. Rust's engine takes linear time on any pattern, where Python's could hang."""
    if not _is_regex(written):
        return re.compile(re.escape(written), re.IGNORECASE).match
    try:
        schema = core_schema.str_schema(pattern=f"(?i){written[1:-1]}", regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python
    except SchemaError:
        return None


def _unusable(written: str) -> str:
    return (
        f"Obsidian's filter of excluded files {written[:100]!r} was not applied: it is not valid or is too large, "
        "or it has a lookaround or a backreference."
    )
