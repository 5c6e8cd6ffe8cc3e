"""Where links lead, by Obsidian's rules, within one source."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from pkb.formats.note.links import WrittenLink
from pkb.formats.note.note import is_markdown
from pkb.formats.text import decode
from pkb.index.catalog.catalog import Catalog, StoredLink, name_key
from pkb.sources.base import Source, content_version
from pkb.sources.guards import fold_path

Way = Literal["relative", "root", "name"]


class Overlay(Protocol):
    """Changes that the catalog does not hold."""

    @property
    def paths(self) -> list[str]: ...

    def exists(self, path: str) -> bool: ...

    def read(self, path: str) -> bytes | None: ...

    def links(self, path: str) -> list[WrittenLink]: ...


class Resolved(NamedTuple):
    path: str
    way: Way


class LinkGraph:
    """One moment's view: it remembers what it has looked up."""

    def __init__(
        self, catalog: Catalog, source: Source, overlay: Overlay | None = None, moves: Mapping[str, str] | None = None
    ) -> None:
        """With `moves`, names resolve as they will once those files have moved."""
        self._catalog = catalog
        self._source = source
        self._overlay = overlay
        self._staged = {path: overlay.exists(path) for path in overlay.paths} if overlay else {}
        self._staged |= dict.fromkeys(moves or (), False) | dict.fromkeys((moves or {}).values(), True)
        self._staged_by_key: dict[str, list[str]] = defaultdict(list)
        for path in filter(self._staged.get, self._staged):
            self._staged_by_key[name_key(path)].append(path)
        self._named: dict[str, dict[str, str]] = {}
        self._resolved: dict[tuple[str, str, str], Resolved | None] = {}

    def files(self) -> list[str]:
        stored = filter(self._is_current, self._catalog.paths_under(self._source.name, ""))
        return sorted([*stored, *filter(self._staged.get, self._staged)])

    def named(self, key: str) -> dict[str, str]:
        """The files with that `name_key`, shortest path first, each with its folded path."""
        if key not in self._named:
            paths = [*filter(self._is_current, self._catalog.files_named(self._source.name, key))]
            paths = sorted(paths + self._staged_by_key[key], key=lambda path: (len(path), path))
            self._named[key] = {path: fold_path(path) for path in paths}
        return self._named[key]

    def resolve(self, target: str, style: str, note: str) -> Resolved | None:
        asked = target, style, note.rpartition("/")[0]
        if asked not in self._resolved:
            self._resolved[asked] = self._resolve(*asked)
        return self._resolved[asked]

    def _resolve(self, target: str, style: str, folder: str) -> Resolved | None:
        if not (files := self.named(name_key(target))):
            return None
        places: list[tuple[str, Way]] = []
        if not target.startswith("/") and (style != "wiki" or is_relative(target)):
            places.append((posixpath.join(folder, target), "relative"))
        if not is_relative(target):
            places.append((target.lstrip("/"), "root"))
        for place, way in places:
            place = posixpath.normpath(place)
            spellings = (fold_path(f"{place}.md"), fold_path(place))
            if found := [path for spelling in spellings for path in files if files[path] == spelling]:
                return Resolved(min(found, key=lambda path: not path.startswith(place)), way)
        if is_relative(target) or target.startswith("/"):
            return None
        endings = (fold_path(f"/{target}.md"), fold_path(f"/{target}"))
        found = [path for path in files if files[path].endswith(endings)]

        def distance(path: str) -> tuple[bool, bool, bool]:
            same_case = path.endswith((target, f"{target}.md"))
            return posixpath.dirname(path) != folder, not path.startswith(f"{folder}/"), not same_case

        return Resolved(min(found, key=distance), "name") if found else None

    def links(self, keys: Collection[str] | None = None, but: Container[str] = ()) -> dict[str, list[StoredLink]]:
        """By note, the links to names with these keys, or all links. Staged notes in `but` are not parsed."""
        name = self._source.name
        stored = self._catalog.all_links(name) if keys is None else self._catalog.notes_linking(name, list(keys))
        found = {path: links for path, links in stored.items() if self._is_current(path)}
        for path in filter(is_markdown, filter(self._staged.get, self._staged)):
            if self._overlay and path not in but:
                found[path] = [StoredLink(link.target, link.style, link.start) for link in self._overlay.links(path)]
        if keys is not None:
            found = {path: [link for link in links if name_key(link.target) in keys] for path, links in found.items()}
        return {path: links for path, links in found.items() if links}

    def backlinks(self, paths: Iterable[str]) -> dict[str, Sequence[StoredLink]]:
        """By note, the links that lead to one of `paths`."""
        paths = set(paths)
        found = {
            note: [link for link in links if (to := self.resolve(link.target, link.style, note)) and to.path in paths]
            for note, links in sorted(self.links({name_key(path) for path in paths}).items())
        }
        return {note: links for note, links in found.items() if links}

    def broken_since(self, earlier: "LinkGraph", but: Container[str]) -> list[str]:
        """The notes with a link that led to a file which has been staged away since, and now leads nowhere."""
        keys = {name_key(path) for path, exists in self._staged.items() if not exists}
        return sorted(
            note
            for note, links in (self.links(keys, but) if keys else {}).items()
            if any(earlier.resolve(*link[:2], note) and not self.resolve(*link[:2], note) for link in links)
        )

    def text_of(self, path: str) -> str:
        if self._overlay and path in self._staged:
            return decode(self._overlay.read(path) or b"").text
        return self._catalog.text_of(self._source.name, path) or ""

    def was_read_from(self, path: str, data: bytes) -> bool:
        """Whether the links that `links` gives for this note are those of `data`."""
        if path in self._staged:
            return True
        return self._catalog.digest(self._source.name, path).startswith(content_version(data))

    def _is_current(self, path: str) -> bool:
        return path not in self._staged and not self._source.guards.excludes(path)


def is_relative(target: str) -> bool:
    return target.startswith(("./", "../"))
