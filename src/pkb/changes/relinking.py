"""Respelling every link that would no longer reach the file it does now, once some files have moved."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import cached_property

from pkb.changes.draft import Draft
from pkb.changes.notices import listed
from pkb.changes.rewritten import Rewritten
from pkb.errors import InvalidInput, explained
from pkb.formats.names import fold_name, name_key
from pkb.formats.note import logseq
from pkb.formats.note.links import WrittenLink
from pkb.formats.note.note import Note, is_markdown
from pkb.formats.note.resolving import Resolved, is_relative
from pkb.formats.text import decode, decode_exactly
from pkb.index.catalog import StoredLink
from pkb.index.index import Index
from pkb.index.link_graph import LinkGraph

# Such a target means nothing to Markdown or YAML, so to replace one with another cannot upset either.
_PLAIN = re.compile(r"(?!-)[\w ./-]+")
_RULE = re.compile(r"[\r\n]---[ \t]*[\r\n]")


def move_and_relink(draft: Draft, index: Index, moves: dict[str, str], moved: str) -> Rewritten:
    """`moved` is the file or folder that `moves` come from."""
    before = index.link_graph(draft.store, draft)
    after = index.link_graph(draft.store, draft, moves)
    relinking = _Relinking(draft, before, after, moves, moved)
    relinked, canvases = dict(relinking.notes()), relinking.canvases()
    for old, new in moves.items():
        draft.move(old, new)
    _write_all(draft, relinked)
    draft.mark_relinked(moves.values())
    notice = f"Links in a canvas are not changed, so {listed(canvases)} may point at the old place."
    return Rewritten(sorted(relinked), notice if canvases else None)


def relink_latecomers(draft: Draft, index: Index) -> None:
    """Respell the links that others have written since the draft's moves were planned."""
    moves = {old: new for old, new in draft.moves().items() if old in draft.relinked}  # An undo respells nothing.
    before = index.link_graph(draft.store)
    after = index.link_graph(draft.store, draft)
    _write_all(draft, dict(_LateRelinking(draft, before, after, moves).notes()))


class _Relinking:
    def __init__(
        self, draft: Draft, before: LinkGraph, after: LinkGraph, moves: dict[str, str], moved: str = ""
    ) -> None:
        self._draft = draft
        self._encoding = draft.store.settings.encoding
        self._moves = moves
        self._moved = moved
        self._before = before
        self._after = after
        # A new name can capture the links to another file of that name.
        self._keys = before.keys_of(moves) | {name_key(path) for path in moves.values()}
        linking = before.links(self._keys)
        self._linking = {path: links for path, links in linking.items() if is_markdown(path)}
        self._in_canvases = {path: links for path, links in linking.items() if not is_markdown(path)}

    def canvases(self) -> list[str]:
        def has_moved(link: StoredLink, path: str) -> bool:
            found = self._before.resolve(link.target, link.style, path)
            return found is not None and found.path in self._moves

        stale = [path for path, links in self._in_canvases.items() if any(has_moved(link, path) for link in links)]
        return sorted(self._moves.get(path, path) for path in stale)

    def notes(self) -> Iterator[tuple[str, bytes]]:
        for path in sorted({*self._linking, *filter(is_markdown, self._moves)}):
            with _blaming(path):
                data = self._relinked(path, None if path in self._moves else self._linking[path])
            if data:
                yield self._moves.get(path, path), data

    def _relinked(self, path: str, known: list[StoredLink] | None) -> bytes | None:
        data = self._draft.read(path) or b""
        note = Note(path, decode(data, self._encoding).text)
        # Parsing is most of the cost of a move, and the catalog has mostly done it already.
        links = _plainly_written(note, known) if known and self._before.was_read_from(path, data) else None
        links = links or note.links
        changes = {link: target for link in links if (target := self._target(link, path)) != link.target}
        if not changes:
            return None
        pieces, position = [], 0
        for link, target in changes.items():
            pieces += [note.text[position : link.start], link.spell(target)]
            position = link.end
        result = Note(path, "".join(pieces) + note.text[position:])
        if not all(_PLAIN.fullmatch(link.target) and _PLAIN.fullmatch(target) for link, target in changes.items()):
            expected = [changes.get(link, link.target) for link in note.links]
            if [link.target for link in result.links] != expected or _shape(result) != _shape(note):
                raise InvalidInput("they cannot hold the new name. Choose one without # | [ ] ` or $.")
        return decode_exactly(data, self._encoding).encode(result.text)

    def _target(self, link: WrittenLink, path: str) -> str:
        if path not in self._moves and name_key(link.target) not in self._keys:
            return link.target
        new_path = self._moves.get(path, path)
        was = self._before.resolve(link.target, link.style, path)
        if was is None:
            return self._unresolved_target(link, path, new_path)
        return self._respelled(link, new_path, was)

    def _respelled(self, link: WrittenLink, new_path: str, was: Resolved) -> str:
        """The target that leads from the note's new place to the file that it led to."""
        wanted = Resolved(self._moves.get(was.path, was.path), was.way)
        # Other programs know only relative and full paths, so a link that was one stays one.
        by_name = was.way in ("name", "page", "alias") or (was.way == "root" and "/" not in link.target)
        now = self._after.resolve(link.target, link.style, new_path)
        if now == wanted or (by_name and now and now.path == wanted.path):
            return link.target
        if was.way == "alias" and not now:  # Logseq finds the page in any folder.
            return link.target
        if _names_a_page(link, was, wanted.path):
            name = logseq.page_name(wanted.path)
            if (found := self._after.resolve(name, link.style, new_path)) and found.path == wanted.path:
                return name
        short = wanted.path.lower().endswith(".md") and not link.target.lower().endswith(".md")
        for target in self._spellings(link, new_path, wanted, by_name):
            for spelling in (target[:-3], target) if short else (target,):
                if (found := self._after.resolve(spelling, link.style, new_path)) and found.path == wanted.path:
                    return spelling
        raise InvalidInput(f"no link could tell {wanted.path!r} from another file. Choose another name.")

    def _spellings(self, link: WrittenLink, note: str, wanted: Resolved, by_name: bool) -> Iterator[str]:
        """Those that are closest to the link's own style come first."""
        if wanted.way == "relative":
            yield _relative(link, note, wanted.path)
        if by_name and self._after.is_unique(wanted.path):
            yield posixpath.basename(wanted.path)
        if not link.target.startswith("/"):
            yield wanted.path
        yield f"/{wanted.path}"

    def _unresolved_target(self, link: WrittenLink, path: str, new_path: str) -> str:
        """A relative link to what pkb does not list, such as a hidden or outside file, keeps pointing there."""
        folder = posixpath.dirname(path)
        if folder == posixpath.dirname(new_path) or link.target.startswith("/"):
            return link.target
        place = posixpath.normpath(posixpath.join(folder, link.target))
        hidden = link.style != "wiki" and not place.startswith("..") and self._draft.store.stat(place)
        if hidden or (is_relative(link.target) and not f"{place}/".startswith(f"{self._moved}/")):
            return _relative(link, new_path, place) + "/" * link.target.endswith("/")
        return link.target


class _LateRelinking(_Relinking):
    """From the store as it is to the whole draft, which may also create, edit and delete files."""

    def notes(self) -> Iterator[tuple[str, bytes]]:
        moved = self._draft.moves()
        for stored, known in sorted(self._linking.items()):
            path = moved.get(stored, stored)
            with _blaming(path):
                data = self._draft.exists(path) and self._relinked(path, None if path in self._draft else known)
            if data:
                yield path, data

    def _target(self, link: WrittenLink, path: str) -> str:
        stored = self._origins.get(path, path)
        was = self._before.resolve(link.target, link.style, stored)
        now = self._after.resolve(link.target, link.style, path)
        if was is None:
            return link.target
        if path in self._draft:
            is_late = now is None and was.path in self._moves and self._has_missed(was.path, stored, link)
        else:
            is_captured = bool(now and now.path in self._origins and self._draft.exists(was.path))
            is_late = was.path in self._moves or is_captured
        return self._respelled(link, path, was) if is_late else link.target

    def _has_missed(self, moved: str, stored: str, link: WrittenLink) -> bool:
        """A move sees the notes that are staged by then, and what the script writes itself is meant as it stands."""
        is_staged_later = self._places[stored] >= self._draft.relinked[moved]
        return is_staged_later and any(known.target == link.target for known in self._linking.get(stored, ()))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {path: place for place, path in enumerate(self._draft.paths)}

    @cached_property
    def _origins(self) -> dict[str, str]:
        return {new: old for old, new in self._moves.items()}


def _write_all(draft: Draft, relinked: dict[str, bytes]) -> None:
    for note, data in relinked.items():
        with _blaming(note):
            draft.write(note, data)


def _plainly_written(note: Note, known: list[StoredLink]) -> list[WrittenLink] | None:
    """The catalog keeps where a link begins. Where it ends follows, unless it is escaped or may be quoted."""
    links = []
    for target, style, start in known:
        spelled = WrittenLink(target, start, start, style).spell(target)
        if not (_PLAIN.fullmatch(target) and note.text.startswith(spelled, start)):
            return None
        if note.text.startswith("---") and not _RULE.search(note.text, 3, start):
            return None
        links.append(WrittenLink(target, start, start + len(spelled), style))
    return links


def _names_a_page(link: WrittenLink, was: Resolved, moved_to: str) -> bool:
    """Whether it must go on as Logseq spells links, which is never by a path or an escaped name."""
    if was.way in ("page", "alias"):
        return True
    stays_a_page = logseq.is_page(was.path) and logseq.is_page(moved_to) and not logseq.is_journal(moved_to)
    return stays_a_page and link.style == "wiki" and fold_name(link.target) == fold_name(logseq.page_name(was.path))


def _blaming(note: str) -> AbstractContextManager[None]:
    return explained(before=f"Nothing was moved, because links in {note!r} would have to change: ")


def _relative(link: WrittenLink, note: str, path: str) -> str:
    above, below = note.split("/")[:-1], path.split("/")
    while above and len(below) > 1 and above[0] == below[0]:
        del above[0], below[0]
    relative = "../" * len(above) + "/".join(below)
    wants_dot = link.style == "wiki" or link.target.startswith("./")
    if wants_dot and not above and below[0] != "..":
        return f"./{relative}"
    return relative


def _shape(note: Note) -> tuple[bool, list[str]]:
    return bool(note.frontmatter.problem), list(note.frontmatter.properties)
