"""Resolves a link's target to a file of the same source: by Obsidian's rules, and failing those by Logseq's."""

import posixpath
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from pkb.formats.names import fold_name, name_key
from pkb.formats.note import logseq

Rule = Literal["relative", "root", "name", "page", "alias"]
"""How a target was matched: as a path from the note's folder, as one from the root, or as the end of a path.

The last two are Logseq's: by the page name that a file name stands for, and by `title::` or `alias::`.
"""


class Resolved(NamedTuple):
    path: str
    rule: Rule


class LinkResolver:
    """Resolves links against a set of files that does not change: it caches all that it looks up."""

    def __init__(self, files_named: Callable[[str], Iterable[str]]) -> None:
        """`files_named` returns the paths of the files that have a given `name_key`."""
        self._files_named = files_named
        self._named: dict[str, dict[str, list[str]]] = {}
        self._resolved: dict[tuple[str, str, str], Resolved | None] = {}

    def is_unique(self, path: str) -> bool:
        """Whether no other file has the same name as this one."""
        name = _folded_name(path)
        files = self._by_folded_path(name_key(path))
        return sum(len(paths) for folded, paths in files.items() if _folded_name(folded) == name) == 1

    def resolve(self, target: str, style: str, note: str) -> Resolved | None:
        """Returns the file that a link in the note at path `note` points at, or None if the link is broken."""
        folder = note.rpartition("/")[0]
        key = target, style, folder
        if key not in self._resolved:
            found = self._file(target, style, folder)
            if not found and style == "wiki":
                found = self._page(target)
            self._resolved[key] = found
        return self._resolved[key]

    def _file(self, target: str, style: str, folder: str) -> Resolved | None:
        files = self._by_folded_path(name_key(target))
        if not files:
            return None
        places: list[tuple[str, Rule]] = []
        if not target.startswith("/") and (style != "wiki" or is_relative(target)):
            places.append((f"{folder}/{target}" if folder else target, "relative"))
        if not is_relative(target):
            places.append((target.lstrip("/"), "root"))
        for written, rule in places:
            place = posixpath.normpath(written)
            folded = fold_name(place)
            if found := files.get(f"{folded}.md", []) + files.get(folded, []):
                same_case = [path for path in found if path.startswith(place)]
                return Resolved((same_case or found)[0], rule)
        if is_relative(target) or target.startswith("/"):
            return None
        endings = (fold_name(f"/{target}.md"), fold_name(f"/{target}"))
        found = [path for folded, paths in files.items() if folded.endswith(endings) for path in paths]

        def distance(path: str) -> tuple[bool, bool, bool, int, str]:
            """Prefers the note's own folder, then one below it, then the same letter case, then a short path."""
            same_case = path.endswith((target, f"{target}.md"))
            return posixpath.dirname(path) != folder, not path.startswith(f"{folder}/"), not same_case, len(path), path

        return Resolved(min(found, key=distance), "name") if found else None

    def _page(self, target: str) -> Resolved | None:
        """Finds a Logseq page by its name. The index's subclass adds the names that `title::` and `alias::` give."""
        name = fold_name(target)
        for folded, paths in self._by_folded_path(name_key(target)).items():
            if folded.endswith(".md") and fold_name(logseq.page_name(paths[0])) == name:
                return Resolved(paths[0], "page")
        return None

    def _by_folded_path(self, key: str) -> dict[str, list[str]]:
        """Returns the paths that have this `name_key`, grouped by their case-folded form."""
        if key not in self._named:
            files = self._named[key] = {}
            for path in sorted(self._files_named(key)):
                files.setdefault(fold_name(path), []).append(path)
        return self._named[key]


def is_relative(target: str) -> bool:
    return target.startswith(("./", "../"))


def _folded_name(path: str) -> str:
    return fold_name(posixpath.basename(path)).removesuffix(".md")
