"""The links of one source: as the catalog has them, and as changes that are only staged will leave them."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

from pkb.formats.names import fold_name, name_key
from pkb.formats.note import logseq
from pkb.formats.note.links import WrittenLink
from pkb.formats.note.note import is_markdown
from pkb.formats.note.resolving import LinkResolver, Resolved
from pkb.formats.text import decode
from pkb.index.catalog import Catalog, StoredLink
from pkb.sources.base import Source, content_version


class Overlay(Protocol):
    """Changes that the catalog does not hold."""

    @property
    def store(self) -> Source: ...

    @property
    def paths(self) -> list[str]: ...

    def exists(self, path: str) -> bool: ...

    def read(self, path: str) -> bytes | None: ...

    def links(self, path: str) -> list[WrittenLink]: ...


class Survey(NamedTuple):
    broken: list[tuple[str, str]]
    """Each note's path, and a target in it that leads nowhere."""
    orphans: list[str]
    """The Markdown notes that no other note links to."""


class LinkGraph(LinkResolver):
    def __init__(
        self, catalog: Catalog, source: Source, overlay: Overlay | None = None, moves: Mapping[str, str] | None = None
    ) -> None:
        """With `moves`, names resolve as they will once those files have moved."""
        super().__init__(self.paths_named)
        self._catalog = catalog
        self._source = source.name
        self._encoding = source.settings.encoding
        self._overlay = overlay
        self._moves = moves or {}
        self._pages_called: dict[str, Resolved | None] = {}
        self._drafted = {path: overlay.exists(path) for path in overlay.paths} if overlay else {}
        self._staged = self._drafted | dict.fromkeys(self._moves, False) | dict.fromkeys(self._moves.values(), True)
        self._staged_by_key: dict[str, list[str]] = defaultdict(list)
        for path in filter(self._staged.get, self._staged):
            self._staged_by_key[name_key(path)].append(path)

    @property
    def knows_all_files(self) -> bool:
        """False until the source has been listed."""
        return self._catalog.files.source(self._source).synced is not None

    def keys_of(self, paths: Iterable[str]) -> set[str]:
        """The `name_key`s of the links that may lead to these files."""
        return {name_key(name) for path in paths for name in (path, *self._given_names(path))}

    def links_of(self, path: str) -> list[StoredLink]:
        if path not in self._staged:
            return self._catalog.links.of_note(self._source, path)
        if not (self._overlay and self._staged[path] and is_markdown(path)):
            return []
        return [StoredLink(link.target, link.style, link.start) for link in self._overlay.links(path)]

    def links(self, keys: Collection[str], but: Container[str] = ()) -> dict[str, list[StoredLink]]:
        """By note, the links to names with these keys. Staged notes in `but` are not parsed."""
        found = self._catalog.links.to_names(self._source, keys)
        found |= {path: [] if path in but else self.links_of(path) for path in self._staged}
        found = {path: [link for link in links if name_key(link.target) in keys] for path, links in found.items()}
        return {path: links for path, links in found.items() if links}

    def backlinks(self, paths: Iterable[str]) -> dict[str, Sequence[StoredLink]]:
        """By note, the links that lead to one of `paths`."""
        paths = set(paths)
        found = {
            note: [link for link in links if self._leads_to(link, note) in paths]
            for note, links in sorted(self.links(self.keys_of(paths)).items())
        }
        return {note: links for note, links in found.items() if links}

    def survey(self) -> Survey:
        """The catalog knows where each link leads. Only the notes that staged changes bear on are resolved anew."""
        affected = {*self._staged, *self._catalog.links.to_names(self._source, set(map(name_key, self._staged)))}
        unlinked = set(self._catalog.links.unlinked(self._source, but_from=affected)) - self._staged.keys()
        unlinked.update(filter(self._staged.get, self._staged))
        # The catalog follows the names of files, and not those that pages give themselves.
        links = [
            (note, target, self._page_called(target) if style == "wiki" else None)
            for note, target, style in self._catalog.links.broken(self._source)
            if note not in affected
        ]
        for note in affected:
            links += [(note, target, self.resolve(target, style, note)) for target, style, _ in self.links_of(note)]
        unlinked -= {found.path for note, _, found in links if found and found.path != note}
        broken = [(note, target) for note, target, found in links if not found]
        by_note = sorted(dict.fromkeys(broken), key=lambda link: link[0])
        orphans = [path for path in unlinked if is_markdown(path) and not logseq.is_backup(path)]
        return Survey(by_note, sorted(orphans))

    def broken_since(self, earlier: "LinkGraph", but: Container[str]) -> list[str]:
        """The notes with a link that led to a file which has been staged away since, and now leads nowhere."""
        keys = earlier.keys_of(path for path, exists in self._staged.items() if not exists)
        return sorted(
            note
            for note, links in (self.links(keys, but) if keys else {}).items()
            if any(earlier._leads_to(link, note) and not self._leads_to(link, note) for link in links)
        )

    def text_of(self, path: str) -> str:
        if self._overlay and path in self._drafted:
            return decode(self._overlay.read(path) or b"", self._encoding).text
        item = self._catalog.items.first_in(self._source, path)
        return self._catalog.items.content(item.digest).text if item else ""

    def was_read_from(self, path: str, data: bytes) -> bool:
        """Whether the links that `links` gives for this note are those of `data`."""
        if path in self._staged:
            return True
        item = self._catalog.items.first_in(self._source, path)
        return item is not None and item.digest.startswith(content_version(data))

    def _leads_to(self, link: StoredLink, note: str) -> str | None:
        found = self.resolve(link.target, link.style, note)
        return found.path if found else None

    def _page(self, target: str) -> Resolved | None:
        return super()._page(target) or self._page_called(target)

    def _page_called(self, name: str) -> Resolved | None:
        """By its `title::` or `alias::`."""
        name = fold_name(name)
        if name not in self._pages_called:
            stored = self._catalog.links.notes_called(self._source, name)
            paths = [path for path in stored if path not in self._drafted and name in self._given_names(path)]
            paths += self._drafted_by_name.get(name, [])
            moved = [self._moves.get(path, path) for path in paths]
            self._pages_called[name] = Resolved(min(moved), "alias") if moved else None
        return self._pages_called[name]

    @cached_property
    def _drafted_by_name(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = defaultdict(list)
        for path in self._drafted:
            for name in self._given_names(path):
                by_name[name].append(path)
        return by_name

    def _given_names(self, path: str) -> list[str]:
        """Folded. Obsidian follows no link to a title or an alias, so only a page of Logseq has any."""
        if not logseq.is_page(path):
            return []
        return [fold_name(name) for name in logseq.given_names(self.text_of(path))]

    def paths_named(self, key: str) -> list[str]:
        """Those of the files with this `name_key`."""
        stored = self._catalog.files.named(self._source, key)
        return [*(path for path in stored if path not in self._staged), *self._staged_by_key[key]]
