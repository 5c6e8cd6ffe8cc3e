"""Where a link leads, within one source: by Obsidian's rules, and failing those by Logseq's."""

import posixpath
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from pkb.formats.names import fold_name, name_key
from pkb.formats.note import logseq

Way = Literal["relative", "root", "name", "page", "alias"]
"""The last two are Logseq's: by the name that a file's name stands for, and by `title::` or `alias::`."""


class Resolved(NamedTuple):
    path: str
    way: Way


class LinkResolver:
    """For one moment: it remembers what it has looked up."""

    def __init__(self, files_named: Callable[[str], Iterable[str]]) -> None:
        """`files_named` gives the paths that have a `name_key`."""
        self._files_named = files_named
        self._named: dict[str, dict[str, list[str]]] = {}
        self._resolved: dict[tuple[str, str, str], Resolved | None] = {}

    def is_unique(self, path: str) -> bool:
        """Whether no other file has its name."""
        name = _folded_name(path)
        files = self._by_folded_path(name_key(path))
        return sum(len(paths) for folded, paths in files.items() if _folded_name(folded) == name) == 1

    def resolve(self, target: str, style: str, note: str) -> Resolved | None:
        asked = target, style, note.rpartition("/")[0]
        if asked not in self._resolved:
            self._resolved[asked] = self._file(*asked) or (self._page(target) if style == "wiki" else None)
        return self._resolved[asked]

    def _file(self, target: str, style: str, folder: str) -> Resolved | None:
        files = self._by_folded_path(name_key(target))
        if not files:
            return None
        places: list[tuple[str, Way]] = []
        if not target.startswith("/") and (style != "wiki" or is_relative(target)):
            places.append((f"{folder}/{target}" if folder else target, "relative"))
        if not is_relative(target):
            places.append((target.lstrip("/"), "root"))
        for written, way in places:
            place = posixpath.normpath(written)
            folded = fold_name(place)
            if found := files.get(f"{folded}.md", []) + files.get(folded, []):
                same_case = [path for path in found if path.startswith(place)]
                return Resolved((same_case or found)[0], way)
        if is_relative(target) or target.startswith("/"):
            return None
        endings = (fold_name(f"/{target}.md"), fold_name(f"/{target}"))
        found = [path for folded, paths in files.items() if folded.endswith(endings) for path in paths]

        def distance(path: str) -> tuple[bool, bool, bool, int, str]:
            same_case = path.endswith((target, f"{target}.md"))
            return posixpath.dirname(path) != folder, not path.startswith(f"{folder}/"), not same_case, len(path), path

        return Resolved(min(found, key=distance), "name") if found else None

    def _page(self, target: str) -> Resolved | None:
        name = fold_name(target)
        for folded, paths in self._by_folded_path(name_key(target)).items():
            if folded.endswith(".md") and fold_name(logseq.page_name(paths[0])) == name:
                return Resolved(paths[0], "page")
        return None

    def _by_folded_path(self, key: str) -> dict[str, list[str]]:
        if key not in self._named:
            files = self._named[key] = {}
            for path in sorted(self._files_named(key)):
                files.setdefault(fold_name(path), []).append(path)
        return self._named[key]


def is_relative(target: str) -> bool:
    return target.startswith(("./", "../"))


def _folded_name(path: str) -> str:
    return fold_name(posixpath.basename(path)).removesuffix(".md")
