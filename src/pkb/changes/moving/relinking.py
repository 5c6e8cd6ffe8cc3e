"""Rewrites every link that a move would break, or would divert to another file."""

import posixpath
import re
from collections.abc import Container, Iterator
from contextlib import AbstractContextManager
from functools import cached_property

from pkb.changes.draft import Draft
from pkb.changes.moving.bases import update_bases, update_late_bases
from pkb.changes.references.backlinks import find_backlinks, skip_canvas_on_error
from pkb.changes.references.broken_links import url_links_notice
from pkb.changes.references.rewriter import Rewriter, Rewritten
from pkb.changes.references.stale_mentions import warn_about_move
from pkb.errors import InvalidInput, explained
from pkb.formats.documents.canvas_source import is_canvas
from pkb.formats.linking import holds_links, survives_rewrite, with_links_quoted, written_links
from pkb.formats.names import fold_name, name_key
from pkb.formats.note import logseq
from pkb.formats.note.links import WrittenLink
from pkb.formats.note.note import is_markdown
from pkb.formats.note.resolving import Resolved, is_relative
from pkb.formats.replacements import Replacement, apply_replacements
from pkb.formats.text import decode, decode_for_editing
from pkb.index.catalog import StoredLink
from pkb.index.index import Index
from pkb.index.link_graph import LinkGraph

# No character of such a target is syntax in Markdown or YAML, so one can replace another without a check.
_PLAIN = re.compile(r"(?!-)[\w ./-]+")
_RULE = re.compile(r"[\r\n]---[ \t]*[\r\n]")
"""Matches the `---` line that closes frontmatter."""


def move_and_relink(draft: Draft, index: Index, moves: dict[str, str], moved: str) -> Rewritten:
    """Stages the `moves` and the links that they change. `moved` is the file or folder that they come from."""
    rewriter = Rewriter(draft, index, "moved")
    update_bases(rewriter, moves, moved)
    before = index.link_graph(draft.store, draft)
    after = index.link_graph(draft.store, draft, moves)
    relinked = dict(_Relinking(rewriter, before, after, moves, moved, staged=draft).files())
    warn_about_move(rewriter, before, after, moves, moved)
    for old, new in moves.items():
        draft.move(old, new)
    _write_all(draft, relinked)
    draft.mark_relinked(moves.values())
    with_bases, notice = rewriter.result(url_links_notice(draft, index, moves), moves=moves)
    return Rewritten(sorted({*relinked, *with_bases}), notice)


def relink_late_links(draft: Draft, index: Index) -> None:
    """Rewrites the links that others have saved since the draft's moves were planned."""
    moves = {old: new for old, new in draft.moves().items() if old in draft.relinked}  # An undo respells nothing.
    update_late_bases(draft, index, moves)
    rewriter = Rewriter(draft, index, "moved")
    before = index.link_graph(draft.store)
    after = index.link_graph(draft.store, draft)
    _write_all(draft, dict(_LateRelinking(rewriter, before, after, moves).files()))


class _Relinking:
    """Resolves each link before and after the moves, and rewrites those that would lead elsewhere."""

    def __init__(
        self,
        rewriter: Rewriter,
        before: LinkGraph,
        after: LinkGraph,
        moves: dict[str, str],
        moved: str = "",
        staged: Container[str] = (),
    ) -> None:
        """`staged` are the files whose links `before` takes from the draft, and not from the catalog."""
        self._rewriter = rewriter
        self._draft = rewriter.draft
        self._encoding = rewriter.draft.store.settings.encoding
        self._moves = moves
        self._moved = moved
        self._before = before
        self._after = after
        # A new name can capture the links to another file of that name.
        self._keys = before.keys_of(moves) | {name_key(path) for path in moves.values()}
        self._backlinks = find_backlinks(rewriter, before, self._keys, staged)

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Yields the new path and content of each file whose links must change."""
        for path in sorted({*self._backlinks, *filter(holds_links, self._moves)}):
            known = None if path in self._moves else self._backlinks[path]  # Any link in a moved file may change.
            if data := self._try_relink(path, known):
                yield self._moves.get(path, path), data

    def _try_relink(self, path: str, known: list[StoredLink] | None) -> bytes | None:
        with skip_canvas_on_error(self._rewriter, path), _explain_failure(path):
            return self._relink(path, known)
        return None

    def _relink(self, path: str, known: list[StoredLink] | None) -> bytes | None:
        """Returns the new content, or None if no link changes. `known` are the file's links in the catalog."""
        data = self._draft.read(path) or b""
        text = decode(data, self._encoding).text
        # Parsing is most of the cost of a move, and the catalog has mostly done it already.
        links = _links_from_catalog(text, known) if known and self._is_indexed(path, data) else None
        result = self._with_new_targets(path, text, links)
        if result == text:
            return None
        if is_canvas(path):
            # Raised here, the error only skips a protected canvas. Raised by the write, it would stop the move.
            self._draft.store.check_writable(path)
        self._rewriter.compare_headings(self._moves.get(path, path), text, result)
        return decode_for_editing(data, self._encoding).encode(result)

    def _with_new_targets(self, path: str, text: str, links: list[WrittenLink] | None) -> str:
        links = links or [link for link in written_links(path, text) if link.target]
        changes = {}
        for link in links:
            target = self._new_target(link, path)
            if target != link.target:
                changes[link] = target
        replacements = [Replacement(link.start, link.end, link.spell(new)) for link, new in changes.items()]
        result = apply_replacements(text, replacements)
        is_plain = all(_PLAIN.fullmatch(link.target) and _PLAIN.fullmatch(new) for link, new in changes.items())
        if is_plain or _reads_as_meant(path, text, result, changes):
            return result
        quoted = with_links_quoted(text, changes)
        if quoted != text:
            return self._with_new_targets(path, quoted, None)
        raise InvalidInput("they cannot hold the new name. Choose one without # | [ ] ` or $.")

    def _is_indexed(self, path: str, data: bytes) -> bool:
        """Whether the catalog's offsets of links hold for `data`. A canvas's refer to the text that `fetch` shows."""
        return is_markdown(path) and self._before.was_read_from(path, data)

    def _new_target(self, link: WrittenLink, path: str) -> str:
        if path not in self._moves and name_key(link.target) not in self._keys:
            return link.target
        new_path = self._moves.get(path, path)
        was = self._before.resolve(link.target, link.style, path)
        if was is None:
            return self._unresolved_target(link, path, new_path)
        return self._respelled(link, new_path, was)

    def _respelled(self, link: WrittenLink, new_path: str, was: Resolved) -> str:
        """Returns a target that leads from the note's new path to the file that the link led to before."""
        wanted = Resolved(self._moves.get(was.path, was.path), was.rule)
        now = self._after.resolve(link.target, link.style, new_path)
        if link.is_path:
            return link.target if now == wanted else wanted.path.removeprefix(_top_of_vault(link, new_path, was))
        # Other programs know only relative and full paths, so a link that was one stays one.
        by_name = was.rule in ("name", "page", "alias") or (was.rule == "root" and "/" not in link.target)
        if now == wanted or (by_name and now and now.path == wanted.path):
            return link.target
        if was.rule == "alias" and not now:  # Logseq finds the page in any folder.
            return link.target

        def leads_there(target: str) -> bool:
            found = self._after.resolve(target, link.style, new_path)
            return found is not None and found.path == wanted.path

        if _names_a_page(link, was, wanted.path):
            name = logseq.page_name(wanted.path)
            if leads_there(name):
                return name
        omits_suffix = wanted.path.lower().endswith(".md") and not link.target.lower().endswith(".md")
        for target in self._spellings(link, new_path, wanted, by_name):
            spellings = [target[: -len(".md")], target] if omits_suffix else [target]
            for spelling in spellings:
                if leads_there(spelling):
                    return spelling
        raise InvalidInput(f"no link could tell {wanted.path!r} from another file. Choose another name.")

    def _spellings(self, link: WrittenLink, note: str, wanted: Resolved, by_name: bool) -> Iterator[str]:
        """Yields ways to link to `wanted`, starting with those that are most like the link's own style."""
        if wanted.rule == "relative":
            yield _relative(link, note, wanted.path)
        if by_name and self._after.is_unique(wanted.path):
            yield posixpath.basename(wanted.path)
        if not link.target.startswith("/"):
            yield wanted.path
        yield f"/{wanted.path}"

    def _unresolved_target(self, link: WrittenLink, path: str, new_path: str) -> str:
        """Keeps a relative link pointing at a file that pkb does not list, such as a hidden or an outside one."""
        folder = posixpath.dirname(path)
        if folder == posixpath.dirname(new_path) or link.target.startswith("/"):
            return link.target
        place = posixpath.normpath(posixpath.join(folder, link.target))
        is_hidden_file = link.style != "wiki" and not place.startswith("..") and self._draft.store.stat(place)
        moves_along = f"{place}/".startswith(f"{self._moved}/")
        if is_hidden_file or (is_relative(link.target) and not moves_along):
            relative = _relative(link, new_path, place)
            return f"{relative}/" if link.target.endswith("/") else relative
        return link.target


class _LateRelinking(_Relinking):
    """Relinks at commit time. It compares the store with the whole draft, which may also write and delete files."""

    def files(self) -> Iterator[tuple[str, bytes]]:
        moved = self._draft.moves()
        for stored, known in sorted(self._backlinks.items()):
            path = moved.get(stored, stored)
            if not self._draft.exists(path):
                continue
            if data := self._try_relink(path, None if path in self._draft else known):
                yield path, data

    def _new_target(self, link: WrittenLink, path: str) -> str:
        stored = self._origins.get(path, path)
        was = self._before.resolve(link.target, link.style, stored)
        now = self._after.resolve(link.target, link.style, path)
        if was is None:
            return link.target
        if path in self._draft:
            is_late = now is None and was.path in self._moves and self._was_missed_by_move(was.path, stored, link)
        else:
            is_captured = bool(now and now.path in self._origins and self._draft.exists(was.path))
            is_late = was.path in self._moves or is_captured
        return self._respelled(link, path, was) if is_late else link.target

    def _was_missed_by_move(self, moved: str, stored: str, link: WrittenLink) -> bool:
        """Whether the link comes from a stored note that was staged only after the move had done its relinking.

        The move saw the notes that were staged by then, and a link that the script itself wrote is meant as it stands.
        """
        is_staged_later = self._staging_order[stored] >= self._draft.relinked[moved]
        return is_staged_later and any(known.target == link.target for known in self._backlinks.get(stored, ()))

    @cached_property
    def _staging_order(self) -> dict[str, int]:
        return {path: place for place, path in enumerate(self._draft.paths)}

    @cached_property
    def _origins(self) -> dict[str, str]:
        return {new: old for old, new in self._moves.items()}


def _write_all(draft: Draft, relinked: dict[str, bytes]) -> None:
    for note, data in relinked.items():
        with _explain_failure(note):
            draft.write(note, data)


def _reads_as_meant(path: str, text: str, result: str, changes: dict[WrittenLink, str]) -> bool:
    """Whether `result` parses to the links of `text`, with only the intended targets changed."""
    # A link that is taken from the catalog lacks its fragment, so only its place tells which one it is.
    targets = {link.start: target for link, target in changes.items()}
    expected = [link._replace(target=targets.get(link.start, link.target)) for link in written_links(path, text)]
    return survives_rewrite(path, text, result, expected)


def _links_from_catalog(text: str, known: list[StoredLink]) -> list[WrittenLink] | None:
    """Locates the links without parsing the note. Returns None if one is escaped, or may be quoted in frontmatter.

    The catalog stores where a link's target begins. For a plain target, its length gives the end.
    """
    links = []
    for stored in known:
        link = WrittenLink(stored.target, stored.offset, stored.offset, stored.style)
        spelled = link.spell(link.target)
        if not (_PLAIN.fullmatch(link.target) and text.startswith(spelled, link.start)):
            return None
        is_in_frontmatter = text.startswith("---") and not _RULE.search(text, len("---"), link.start)
        if is_in_frontmatter:
            return None
        links.append(link._replace(end=link.start + len(spelled)))
    return links


def _top_of_vault(link: WrittenLink, canvas: str, was: Resolved) -> str:
    """Returns the folder that a canvas's paths start from. It is "" unless the source holds several vaults."""
    top = was.path.removesuffix(link.target)
    return top if was.rule == "name" and canvas.startswith(top) else ""


def _names_a_page(link: WrittenLink, was: Resolved, moved_to: str) -> bool:
    """Whether the link must stay a Logseq page name, which is never a path or an escaped file name."""
    if was.rule in ("page", "alias"):
        return True
    stays_a_page = logseq.is_page(was.path) and logseq.is_page(moved_to) and not logseq.is_journal(moved_to)
    return stays_a_page and link.style == "wiki" and fold_name(link.target) == fold_name(logseq.page_name(was.path))


def _explain_failure(note: str) -> AbstractContextManager[None]:
    return explained(before=f"Nothing was moved, because links in {note!r} would have to change: ")


def _relative(link: WrittenLink, note: str, path: str) -> str:
    """Returns the relative path from `note` to `path`, with `./` if the link's style needs or had it."""
    above, below = note.split("/")[:-1], path.split("/")
    while above and len(below) > 1 and above[0] == below[0]:
        del above[0], below[0]
    relative = "../" * len(above) + "/".join(below)
    wants_dot = link.style == "wiki" or link.target.startswith("./")
    if wants_dot and not above and below[0] != "..":
        return f"./{relative}"
    return relative
