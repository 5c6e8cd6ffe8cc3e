"""Finds the links that a write adds and that lead nowhere.

The index may be behind, so a link that it cannot resolve is checked against the store before it is reported.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from weakref import WeakKeyDictionary

from pkb.changes.draft import Draft
from pkb.formats.names import name_key
from pkb.formats.note.note import Note
from pkb.formats.note.resolving import LinkResolver
from pkb.formats.note.urls import item_urls
from pkb.formats.text import decode
from pkb.index.catalog import StoredLink
from pkb.index.link_graph import anchors_in, as_stored, with_fragment
from pkb.index.snapshot import Snapshot
from pkb.sources.base import File

_MOST_FILES_LISTED = 2000
_listings: WeakKeyDictionary[Draft, dict[str, list[str]] | None] = WeakKeyDictionary()
"""The result of `_listing` for each draft, so that a script with many writes lists the store once."""


class DanglingLinks:
    """Checks the links of the staged note at `path`."""

    def __init__(self, draft: Draft, snapshot: Snapshot, path: str) -> None:
        self._draft = draft
        self._store = draft.store
        self._snapshot = snapshot
        self._graph = snapshot.link_graph(draft.store, draft)
        self._path = path

    def new_since(self, earlier: Note) -> list[str]:
        """Returns the targets, as `links` would show them, of the dangling links that `earlier` did not have."""
        parsed = self._draft.staged_links.parsed(self._path)
        known = {as_stored(link)._replace(offset=0) for link in earlier.all_links}
        links = dict.fromkeys(as_stored(link)._replace(offset=0) for link in parsed.links)
        dangling = [target for link in links if link not in known and (target := self._dangling_target(link))]
        cited = {url for _, url in item_urls(earlier.text)} if parsed.urls else set()
        dangling += [url for _, url in parsed.urls if url not in cited and self._is_dangling_url(url)]
        return list(dict.fromkeys(dangling))

    def _dangling_target(self, link: StoredLink) -> str | None:
        if not link.target:
            return with_fragment(link) if self._lacks_anchor(link, self._path) else None
        if found := self._graph.resolve(link.target, link.style, self._path):
            return with_fragment(link) if self._lacks_anchor(link, found.path) else None
        return None if self._may_be_stored(link) else link.target

    def _lacks_anchor(self, link: StoredLink, path: str) -> bool:
        if not self._graph.has_broken_fragment(link, path):
            return False
        if path in self._draft:
            return True
        text = decode(self._store.read_if_present(path) or b"", self._store.settings.encoding).text
        return anchors_in(text).is_broken(link.fragment, link.style)

    def _may_be_stored(self, link: StoredLink) -> bool:
        """Whether the store may hold a file for a link that the index cannot resolve.

        A link by name alone can lead into any folder. In a source too large to list, the index answers for those.
        """
        listing = self._listing()
        if listing is None and not self._snapshot.completeness.is_listed:
            return True
        candidates = self._likely_paths(link) if listing is None else listing.get(name_key(link.target), [])
        stored = [path for path in candidates if path not in self._draft]
        return LinkResolver(lambda _: stored).resolve(link.target, link.style, self._path) is not None

    def _likely_paths(self, link: StoredLink) -> Iterator[str]:
        for folder in {posixpath.dirname(self._path), ""}:
            place = posixpath.normpath(posixpath.join(folder, link.target)).lstrip("/")
            for path in (f"{place}.md", place):
                if not self._store.guards.why_hidden(path) and self._store.stat(path):
                    yield path

    def _listing(self) -> dict[str, list[str]] | None:
        """Returns the store's paths by `name_key`, or None if listing them would take long."""
        if self._draft not in _listings:
            _listings[self._draft] = self._list_store()
        return _listings[self._draft]

    def _list_store(self) -> dict[str, list[str]] | None:
        if self._store.remote or self._snapshot.files.has_more_than(self._store.name, _MOST_FILES_LISTED):
            return None
        files = list(islice(self._store.listing(), _MOST_FILES_LISTED + 1))
        if len(files) > _MOST_FILES_LISTED:
            return None
        by_key = defaultdict(list)
        for file in files:
            by_key[name_key(file.path)].append(file.path)
        return by_key

    def _is_dangling_url(self, url: str) -> bool:
        citations = self._snapshot.citations(self._draft)
        if not citations.is_broken(url):
            return False
        files = citations.candidate_files(url)
        if not files or any(source.remote for source, _ in files):
            return not self._snapshot.completeness.indexing
        for source, path in files:
            is_staged = source is self._store and path in self._draft
            if not is_staged and isinstance(next(iter(source.listing(path)), None), File):
                return False
        return True
