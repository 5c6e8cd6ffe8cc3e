"""Moving files, and respelling every link that would no longer reach the file it does now."""

import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from pkb.changes.draft import Draft
from pkb.changes.names import check_separators, is_folder, new_folder, new_path
from pkb.errors import Conflict, InvalidInput, PkbError
from pkb.formats.links import WrittenLink
from pkb.formats.note import Note, is_markdown
from pkb.formats.text import decode, decode_exactly
from pkb.index.catalog import Catalog, StoredLink, name_key
from pkb.index.link_graph import LinkGraph, Resolved, is_relative

# Such a target means nothing to Markdown or YAML, so to replace one with another cannot upset either.
_PLAIN = re.compile(r"(?!-)[\w ./-]+")
_RULE = re.compile(r"[\r\n]---[ \t]*[\r\n]")


def destination(draft: Draft, path: str, to: str, *, folder: bool) -> str:
    """`to` is the new path, or a folder to move into if it ends in `/`. A file keeps its extension."""
    check_separators(draft, to)
    name, place = posixpath.basename(path), to.strip().removeprefix("./").rstrip("/")
    into, exists = to.rstrip().endswith("/"), is_folder(draft, place)
    if to.strip() in ("/", ".", "./"):
        wanted = name
    elif into or (exists and not folder):
        wanted = f"{place if exists else new_folder(draft, place)}/{name}"
    elif folder:
        wanted = place if exists else new_folder(draft, place)
    else:
        (stem, given), suffix = posixpath.splitext(place), posixpath.splitext(path)[1]
        keeps_kind = given.lower() == suffix.lower() or (is_markdown(place) and is_markdown(path))
        wanted = new_path(draft, stem, given) if keeps_kind else new_path(draft, place, suffix)
    spelled = draft.spelling(wanted)
    if spelled == path:  # Only the letter case changes.
        spelled = posixpath.join(posixpath.dirname(path), posixpath.basename(wanted))
        if folder and spelled != path and any(draft.store.stat(spelled + f[len(path) :]) for f in draft.under(path)):
            raise InvalidInput(f"This disk takes {spelled!r} for {path!r}. Move the folder to another name first.")
    elif folder and not into and is_folder(draft, spelled):
        raise Conflict(f"The folder {spelled!r} exists already. To move into it, say '{spelled}/'.")
    if not folder and is_markdown(spelled) and not is_markdown(path):
        # Or any file could be edited as a note, and given its name back by an undo.
        raise InvalidInput(f"{path!r} is not a Markdown note, and a move cannot make it one. Leave out the extension.")
    if folder and spelled.startswith(f"{path}/"):
        raise InvalidInput(f"The folder {path!r} cannot be moved into itself. Choose a place outside it.")
    return spelled


def move(draft: Draft, catalog: Catalog, path: str, to: str, *, folder: bool) -> list[str]:
    """Gives the notes whose links were changed, under their new names."""
    moves = {old: to + old[len(path) :] for old in draft.under(path)} if folder else {path: to}
    if folder and not is_folder(draft, to):
        check_free(draft, path, to)  # Nothing is below it, so nothing can be in the way.
    else:
        for old, new in moves.items():
            check_free(draft, old, new)
    before = LinkGraph(catalog, draft.store, draft)
    after = LinkGraph(catalog, draft.store, draft, moves)
    relinked = dict(_Relinking(draft, before, after, moves, path).notes())
    for old, new in moves.items():
        draft.move(old, new)
    _write_all(draft, relinked)
    if folder:
        draft.vacated += {parent for old in moves for parent in _parents(old) if len(parent) >= len(path)}
    return sorted(relinked)


def relink_latecomers(draft: Draft, catalog: Catalog) -> None:
    """Respell the links that others have written since the draft's moves were planned."""
    moved_back = set(draft.moved_back)
    moves = {old: new for old, new in draft.moves().items() if new not in moved_back}
    before = LinkGraph(catalog, draft.store)
    after = LinkGraph(catalog, draft.store, draft)
    _write_all(draft, dict(_LateRelinking(draft, before, after, moves).notes()))


def check_free(draft: Draft, path: str, to: str) -> None:
    there = draft.spelling(to)
    if there != path and draft.exists(there):
        raise Conflict(f"{there!r} exists already, so {path!r} cannot take that name. Move or delete it first.")


class _Relinking:
    def __init__(
        self, draft: Draft, before: LinkGraph, after: LinkGraph, moves: dict[str, str], moved: str = ""
    ) -> None:
        self._draft = draft
        self._moves = moves
        self._moved = moved
        self._before = before
        self._after = after
        # A new name can capture the links to another file of that name.
        self._keys = {name_key(path) for path in (*moves, *moves.values())}

    def notes(self) -> Iterator[tuple[str, bytes]]:
        linking = self._before.links(self._keys)
        for path in sorted(self._affected(linking)):
            with _blaming(path):
                data = self._relinked(path, None if path in self._moves else linking[path])
            if data:
                yield self._moves.get(path, path), data

    def _affected(self, linking: Collection[str]) -> set[str]:
        return {*linking, *filter(is_markdown, self._moves)}

    def _relinked(self, path: str, known: list[StoredLink] | None) -> bytes | None:
        data = self._draft.read(path) or b""
        note = Note(path, decode(data).text)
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
        return decode_exactly(data).encode(result.text)

    def _target(self, link: WrittenLink, path: str) -> str:
        if path not in self._moves and name_key(link.target) not in self._keys:
            return link.target
        new_path = self._moves.get(path, path)
        was = self._before.resolve(link.target, link.style, path)
        if was is None:
            return self._unresolved_target(link, path, new_path)
        wanted = Resolved(self._moves.get(was.path, was.path), was.way)
        # Other programs know only relative and full paths, so a link that was one stays one.
        by_name = was.way == "name" or (was.way == "root" and "/" not in link.target)
        now = self._after.resolve(link.target, link.style, new_path)
        if now == wanted or (by_name and now and now.path == wanted.path):
            return link.target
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
        if by_name and len(self._after.named(name_key(wanted.path))) == 1:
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
    """From the store as it is to the whole draft, which may also create and delete files."""

    def _affected(self, linking: Collection[str]) -> set[str]:
        """A staged note has been relinked already, and fails the commit if someone has changed it since."""
        return {path for path in linking if path not in self._draft}

    def _target(self, link: WrittenLink, path: str) -> str:
        was = self._before.resolve(link.target, link.style, path)
        now = self._after.resolve(link.target, link.style, path)
        is_left_behind = was and was.path in self._moves
        is_captured = was and now and self._draft.exists(was.path) and now.path in self._moves.values()
        return super()._target(link, path) if is_left_behind or is_captured else link.target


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


@contextmanager
def _blaming(note: str) -> Iterator[None]:
    try:
        yield
    except PkbError as error:
        raise type(error)(f"Nothing was moved, because links in {note!r} would have to change: {error}") from None


def _relative(link: WrittenLink, note: str, path: str) -> str:
    above, below = note.split("/")[:-1], path.split("/")
    while above and len(below) > 1 and above[0] == below[0]:
        del above[0], below[0]
    dotted = not above and below[0] != ".." and (link.style == "wiki" or link.target.startswith("./"))
    return "./" * dotted + "../" * len(above) + "/".join(below)


def _shape(note: Note) -> tuple[bool, list[str]]:
    return bool(note.frontmatter.problem), list(note.frontmatter.properties)


def _parents(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path
