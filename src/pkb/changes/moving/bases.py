"""Updates the files and folders that bases name, so that each base shows the same rows after a move."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from pkb.changes.draft import Draft
from pkb.changes.references.bases import MAY_DIFFER, files_with_bases, rewrite_bases
from pkb.changes.references.rewriter import Rewriter, whole_word_pattern
from pkb.errors import InvalidInput
from pkb.formats.base.path_fields import PATH_FIELDS, short_name, without_leading_dots
from pkb.formats.base.references import Reference, Role
from pkb.formats.names import with_parents
from pkb.index.catalog.rename_candidates import RenameCandidates
from pkb.index.index import Index
from pkb.index.link_graph import LinkGraph

_NOT_IN_A_LINK = re.compile(r"[#|\[\]]")
_COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    "==": str.__eq__,
    "startsWith": str.startswith,
    "endsWith": str.endswith,
    "contains": lambda text, part: part.lower() in text.lower(),
}


def update_bases(rewriter: Rewriter, moves: dict[str, str], moved: str) -> None:
    """Rewrites the bases. Call it before the `moves` are staged. `moved` is the file or folder that they come from."""
    draft, index = rewriter.draft, rewriter.index
    if paths := files_with_bases(rewriter):
        before = index.link_graph(draft.store, draft)
        after = index.link_graph(draft.store, draft, moves)
        move = _MoveInBases(before, after, moves, [moved], lambda: _files_now(rewriter))
        rewrite_bases(rewriter, move, paths)


def update_late_bases(draft: Draft, index: Index, moves: dict[str, str]) -> None:
    """Rewrites the bases that others have saved since the draft's `moves` were planned."""
    rewriter = Rewriter(draft, index, "moved")
    before = index.link_graph(draft.store)
    after = index.link_graph(draft.store, draft)
    move = _MoveInBases(before, after, moves, draft.vacated, lambda: rewriter.query_catalog(RenameCandidates.files))
    rewrite_bases(rewriter, move, [path for path in files_with_bases(rewriter) if path not in draft])


class _MoveInBases:
    """The `NameChange` of a move."""

    def __init__(
        self,
        before: LinkGraph,
        after: LinkGraph,
        moves: Mapping[str, str],
        origins: list[str],
        files: Callable[[], list[str]],
    ) -> None:
        """`origins` are the files and folders that were asked to move. `files` lists the source before the move."""
        self._before = before
        self._after = after
        self._moves = moves
        self._folders = dict(_moved_folders(moves, set(origins)))
        self._list_files = files

    def new_name(self, reference: Reference) -> str:
        match reference.role:
            case Role.LINK:
                return self._new_link_target(reference.name)
            case Role.FOLDER:
                return self._in_moved_folder(reference.name)
            case Role.PATH_FIELD:
                return self._new_place(reference)
        return reference.name

    def warning(self, reference: Reference) -> str | None:
        return MAY_DIFFER if self._may_differ(reference) else None

    def _may_differ(self, reference: Reference) -> bool:
        match reference.role:
            case Role.FOLDER | Role.PATH_FIELD:
                return self._selects_other_files(reference)
            case Role.VALUE:
                return self._matches_other_links(reference)
            case Role.UNKNOWN:
                return bool(self._old_names_pattern and self._old_names_pattern.search(reference.name))
        return False

    def _selects_other_files(self, reference: Reference) -> bool:
        new_name = self.new_name(reference)
        if new_name != reference.name:
            return self._selected_before(reference) != self._selected_after(reference._replace(name=new_name))
        if reference.role is Role.FOLDER:
            return False
        return any(_selects(reference, old) != _selects(reference, new) for old, new in self._renames.items())

    def _new_link_target(self, target: str) -> str:
        was = self._before.resolve(without_leading_dots(target), "wiki", "")
        if was is None:
            return target
        wanted = self._moves.get(was.path, was.path)
        for spelling in self._spellings(target, wanted):
            found = self._after.resolve(without_leading_dots(spelling), "wiki", "")
            if found and found.path == wanted and (spelling == target or not _NOT_IN_A_LINK.search(spelling)):
                return spelling
        raise InvalidInput(f"no link in a base could lead to {wanted!r}. Choose a name without # | [ or ].")

    def _spellings(self, target: str, path: str) -> Iterator[str]:
        """Yields ways to link to `path`, starting with those that are most like `target`."""
        yield target
        written = path if target.lower().endswith(".md") else path.removesuffix(".md")
        if "/" not in target and self._after.is_unique(path):
            yield posixpath.basename(written)
        yield from (written, path, f"/{path}")

    def _in_moved_folder(self, path: str) -> str:
        folder = next((folder for folder in with_parents(path) if folder in self._folders), None)
        return self._folders[folder] + path[len(folder) :] if folder else path

    def _new_place(self, reference: Reference) -> str:
        """Returns the text to compare a file's path, folder or name with after the move.

        The text changes only if it names exactly what has moved, and the filter would lose no file that it selects now.
        """
        name = reference.name
        if reference.field in ("path", "folder") and reference.test in ("==", "startsWith"):
            name = self._moves.get(name) or self._in_moved_folder(name)
        elif reference.test == "==":
            field = PATH_FIELDS[reference.field]
            name = next((field(new) for old, new in self._moves.items() if field(old) == name), name)
        if name == reference.name:
            return name
        loses_files = self._selected_before(reference) - self._selected_after(reference._replace(name=name))
        return reference.name if loses_files else name

    def _selected_before(self, reference: Reference) -> set[str]:
        return {path for path in self._files if _selects(reference, path)}

    def _selected_after(self, reference: Reference) -> set[str]:
        """Returns the files that the filter selects after the move, by their old paths."""
        return {path for path in self._files if _selects(reference, self._moves.get(path, path))}

    def _matches_other_links(self, reference: Reference) -> bool:
        """Whether a comparison with text gives another result once links are rewritten.

        `categories.contains("Books")` does when `[[Books]]` changes. It is not rewritten, as it may mean plain text.
        """
        text, compare = reference.name, _COMPARISONS[reference.test]
        if not any(text.lower() in path.lower() for path in self._moves):
            return False
        targets = self._written_targets
        return any(compare(target, text) != compare(self._new_link_target(target), text) for target in targets)

    @cached_property
    def _written_targets(self) -> set[str]:
        backlinks = self._before.backlinks(self._moves).values()
        return {link.target for links in backlinks for link in links if link.style == "wiki"}

    @cached_property
    def _files(self) -> list[str]:
        return self._list_files()

    @cached_property
    def _renames(self) -> Mapping[str, str]:
        """The moves to warn about. For a single file only its new name counts: it is expected to leave its folder."""
        if self._folders:
            return self._moves
        names = {old: posixpath.basename(new) for old, new in self._moves.items()}
        return {old: posixpath.join(posixpath.dirname(old), name) for old, name in names.items()}

    @cached_property
    def _old_names_pattern(self) -> re.Pattern[str] | None:
        """Matches any name or path that the move takes away."""
        gone = [
            short_name(old) if short_name(old) != short_name(new) else old.removesuffix(".md")
            for old, new in (self._folders or self._moves).items()
        ]
        return whole_word_pattern(*gone) if gone else None


def _selects(reference: Reference, path: str) -> bool:
    """Whether a filter on a folder, path or name selects the file at `path`."""
    if reference.role is Role.FOLDER:
        return path.startswith(f"{reference.name}/")
    return _COMPARISONS[reference.test](PATH_FIELDS[reference.field](path), reference.name)


def _moved_folders(moves: Mapping[str, str], origins: set[str]) -> Iterator[tuple[str, str]]:
    """Yields the old and new path of each folder in `origins`, as the moves of its files show them."""
    for old, new in moves.items():
        for folder in origins.intersection(with_parents(posixpath.dirname(old))):
            below = old.removeprefix(folder)
            if new.endswith(below):
                yield folder, new.removesuffix(below)


def _files_now(rewriter: Rewriter) -> list[str]:
    return rewriter.files(RenameCandidates.files, lambda path: True)
