"""The bases that a file is, embeds or holds, and the view among theirs that a caller means."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pkb.bases.vault import VaultFile
from pkb.errors import InvalidInput, NotFound, PkbError, explained
from pkb.formats.base.base_file import Base, is_base
from pkb.formats.note.queries import QueryBlock, query_blocks


class Chosen(NamedTuple):
    base: Base
    label: str
    view: str
    """Its name in the base."""
    listed_as: str
    views: list[str]
    notices: list[str]


class _Shown(NamedTuple):
    """One place in a note that shows a base."""

    offset: int
    label: str
    text: str | None
    """None if there is no such file, or it has not been read."""
    view: str = ""


@dataclass
class _Candidate:
    label: str
    text: str | None
    shown_views: list[str]

    @cached_property
    def base(self) -> Base:
        if self.text is None:
            raise NotFound(f"The base {self.label!r} does not exist, or has not been read.")
        with explained(f"In {self.label}: "):
            return Base(self.text)

    @property
    def view_names(self) -> list[str]:
        with suppress(PkbError):
            return self.base.view_names
        return []

    def view_called(self, name: str) -> str | None:
        """With no name, the one that is shown."""
        names = self.base.view_names
        name = name or self.shown_views[0] or names[0]
        return name if name in names else next((other for other in names if other.lower() == name.lower()), None)


def choose_view(file: VaultFile, wanted: str | None) -> Chosen:
    """The views of a note's first base go by their own names, and those of the others by `Other.base#View`."""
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
    with explained(after=f" The views are {', '.join(map(repr, views))}." if views != [candidates[0].label] else ""):
        chosen, name = _meant(candidates, wanted or "")
        view = chosen.view_called(name)
        if view is None:
            raise NotFound(f"{chosen.label} has no view {name or chosen.shown_views[0]!r}.")
    shown = (listed(other, shown) for other in candidates for shown in _shown_views(other))
    if not is_base(file.path) and (others := [one for one in dict.fromkeys(shown) if one != listed(chosen, view)]):
        notices.append(f"The note also shows {', '.join(map(repr, others))}. Name one as `view` to read it.")
    return Chosen(chosen.base, chosen.label, view, listed(chosen, view), views, notices)


def _meant(candidates: list[_Candidate], wanted: str) -> tuple[_Candidate, str]:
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
    places = [_Shown(block.offset, f"block {number}", block.code) for number, block in enumerate(blocks, 1)]
    candidates: dict[str, _Candidate] = {}
    for place in sorted([*places, *_embeds(file)], key=lambda place: place.offset):
        candidates.setdefault(place.label, _Candidate(place.label, place.text, [])).shown_views.append(place.view)
    return list(candidates.values())


def _embeds(note: VaultFile) -> Iterator[_Shown]:
    for link in note.links:
        if link.is_embed:
            path, _, view = link.target.partition("#")
            if is_base(path):
                yield _Shown(link.offset, path, _text_of(link.file) if isinstance(link.file, VaultFile) else None, view)


def _text_of(base: VaultFile) -> str | None:
    return base.text() or (None if base.stat.size > 2 else "")
