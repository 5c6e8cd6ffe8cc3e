"""Finds the bases that a file is, embeds or holds as code blocks, and picks the view that a caller asks for."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pkb.bases.vault import VaultFile
from pkb.errors import InvalidInput, NotFound, PkbError, explained
from pkb.formats.base.base_file import BaseFile, is_base
from pkb.formats.note.queries import QueryBlock, query_blocks


class ChosenView(NamedTuple):
    base: BaseFile
    label: str
    """The base's path, or `block 2` for a note's second `base` code block."""
    view: str
    """The view's name within its base."""
    listed_as: str
    """The view's name in `views`."""
    views: list[str]
    """The names by which a caller can ask for each view of each base in the file."""
    notices: list[str]


class _Occurrence(NamedTuple):
    """One embed or code block that shows a base in a note."""

    offset: int
    label: str
    text: str | None
    """The base's YAML. None if there is no such file, or it has not been read."""
    view: str = ""
    """The view that an embed names after its `#`."""


@dataclass
class _Candidate:
    """One base in a file, however often it is shown there."""

    label: str
    text: str | None
    shown_views: list[str]
    """The view that each occurrence names. An empty name means the base's first view."""

    @cached_property
    def base(self) -> BaseFile:
        if self.text is None:
            raise NotFound(f"The base {self.label!r} does not exist, or has not been read.")
        with explained(f"In {self.label}: "):
            return BaseFile(self.text)

    @property
    def view_names(self) -> list[str]:
        with suppress(PkbError):
            return self.base.view_names
        return []

    def view_called(self, name: str) -> str | None:
        """Finds a view's name in any letter case. An empty `name` asks for the view that the note shows."""
        names = self.base.view_names
        name = name or self.shown_views[0] or names[0]
        return name if name in names else next((other for other in names if other.lower() == name.lower()), None)


def choose_view(file: VaultFile, wanted: str | None) -> ChosenView:
    """Returns the view called `wanted`, or else the first that the file shows.

    The views of a note's first base go by their own names, and those of the others by `Other.base#View`.
    """
    fences = [] if is_base(file.path) else list(query_blocks(file.text()))
    languages = sorted({fence.language for fence in fences} - {"base"})
    notices = [f"The note's {' and '.join(languages)} blocks are not evaluated."] if languages else []
    candidates = _candidates(file, fences)
    if not candidates:
        advice = "Name a `.base` file, or a note that embeds one or has a `base` code block."
        raise InvalidInput(" ".join([f"{file.path!r} has no base.", *notices, advice]))

    def listed(candidate: _Candidate, view: str) -> str:
        return view if candidate is candidates[0] and view else f"{candidate.label}#{view}".removesuffix("#")

    views = [listed(candidate, view) for candidate in candidates for view in candidate.view_names or [""]]
    has_views = views != [candidates[0].label]  # An unreadable base is listed by its label alone.
    with explained(after=f" The views are {', '.join(map(repr, views))}." if has_views else ""):
        chosen, name = _find_candidate(candidates, wanted or "")
        view = chosen.view_called(name)
        if view is None:
            raise NotFound(f"{chosen.label} has no view {name or chosen.shown_views[0]!r}.")
    listed_as = listed(chosen, view)
    if not is_base(file.path):
        shown = (listed(candidate, name) for candidate in candidates for name in _shown_views(candidate))
        if others := [other for other in dict.fromkeys(shown) if other != listed_as]:
            notices.append(f"The note also shows {', '.join(map(repr, others))}. Name one as `view` to read it.")
    return ChosenView(chosen.base, chosen.label, view, listed_as, views, notices)


def _find_candidate(candidates: list[_Candidate], wanted: str) -> tuple[_Candidate, str]:
    """Returns the base that `wanted` refers to, and the view's name within it."""
    if not wanted or wanted in candidates[0].view_names:
        return candidates[0], wanted
    label, _, view = wanted.partition("#")
    for candidate in candidates:
        if label.lower() in (candidate.label.lower(), candidate.label.lower().removesuffix(".base")):
            has_such_view = not view and wanted in candidate.view_names
            return candidate, wanted if has_such_view else view
    having = (candidate for candidate in candidates if candidate.view_names and candidate.view_called(wanted))
    return next(having, candidates[0]), wanted


def _shown_views(candidate: _Candidate) -> list[str]:
    if not candidate.view_names:
        return [""]
    return [candidate.view_called(view or candidate.view_names[0]) or view for view in candidate.shown_views]


def _candidates(file: VaultFile, fences: list[QueryBlock]) -> list[_Candidate]:
    if is_base(file.path):
        return [_Candidate(file.path, _text_of(file), [""])]
    blocks = [fence for fence in fences if fence.language == "base"]
    occurrences = [_Occurrence(block.offset, f"block {number}", block.code) for number, block in enumerate(blocks, 1)]
    candidates: dict[str, _Candidate] = {}
    for occurrence in sorted([*occurrences, *_embeds(file)], key=lambda occurrence: occurrence.offset):
        candidate = candidates.setdefault(occurrence.label, _Candidate(occurrence.label, occurrence.text, []))
        candidate.shown_views.append(occurrence.view)
    return list(candidates.values())


def _embeds(note: VaultFile) -> Iterator[_Occurrence]:
    for link in note.links:
        if link.is_embed:
            path, _, view = link.target.partition("#")
            if is_base(path):
                text = _text_of(link.file) if isinstance(link.file, VaultFile) else None
                yield _Occurrence(link.offset, path, text, view)


def _text_of(base: VaultFile) -> str | None:
    """Returns a base's YAML, or None if the file has content that has not been read."""
    if text := base.text():
        return text
    is_blank = base.stat.size <= len("\r\n")
    return "" if is_blank else None
