"""The links of one source: as the catalog has them, and as changes that are only staged will leave them."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

from pkb.formats.names import fold_name, name_key
from pkb.formats.note import logseq
from pkb.formats.note.anchors import Anchors
from pkb.formats.note.links import WrittenLink
from pkb.formats.note.note import Note, is_markdown
from pkb.formats.note.resolving import LinkResolver, Resolved
from pkb.formats.text import decode
from pkb.index.catalog import Catalog, Content, FailureCode, FileState, StoredLink
from pkb.index.staged_links import StagedLinks
from pkb.sources.base import Source, content_version


class StagedChanges(Protocol):
    """The changes that a draft has staged for one source, which the catalog does not hold yet."""

    @property
    def store(self) -> Source: ...

    @property
    def paths(self) -> list[str]: ...

    @property
    def staged_links(self) -> StagedLinks: ...

    def read(self, path: str) -> bytes | None: ...


class LinkReport(NamedTuple):
    """The broken links and the orphans of a whole source."""

    broken: list[tuple[str, str]]
    """Pairs of a note's path and a target that leads nowhere. If only a part is missing, the target ends in it."""
    orphans: list[str]
    """The Markdown notes that no other note links to."""


class LinkGraph(LinkResolver):
    """Resolves links, and finds the links from and to a note."""

    def __init__(
        self,
        catalog: Catalog,
        source: Source,
        draft: StagedChanges | None = None,
        moves: Mapping[str, str] | None = None,
    ) -> None:
        """With `moves`, names resolve as they will once those files have moved."""
        super().__init__(self.paths_named)
        self._catalog = catalog
        self._source = source.name
        self._encoding = source.settings.encoding
        self._draft = draft
        self._moves = moves or {}
        self._pages_called: dict[str, Resolved | None] = {}
        self._anchors: dict[str, Anchors | None] = {}
        self._exists_after_draft = draft.staged_links.presence.copy() if draft else {}
        """Whether each path that the draft changes will hold a file."""
        self._exists_after_moves = self._exists_after_draft
        """The same, with `moves` applied as well."""
        if self._moves:
            vacated = dict.fromkeys(self._moves, False)
            filled = dict.fromkeys(self._moves.values(), True)
            self._exists_after_moves = self._exists_after_draft | vacated | filled
        self._moved_by_key: dict[str, list[str]] = defaultdict(list)
        for path in self._moves.values():
            self._moved_by_key[name_key(path)].append(path)

    @property
    def knows_all_files(self) -> bool:
        """False until the source has been listed."""
        return self._catalog.files.source(self._source).synced is not None

    def keys_of(self, paths: Iterable[str]) -> set[str]:
        """Returns the `name_key`s of the links that may lead to these files."""
        return {name_key(name) for path in paths for name in (path, *self._given_names(path))}

    def links_of(self, path: str) -> list[StoredLink]:
        if path not in self._exists_after_moves:
            return self._catalog.links.of_note(self._source, path)
        if not (self._draft and self._exists_after_moves[path]):
            return []
        return [as_stored(link) for link in self._draft.staged_links.parsed(path).links if link.target]

    def links(self, keys: Collection[str], but: Container[str] = ()) -> dict[str, list[StoredLink]]:
        """Returns, by note, the links to names with these keys. Staged notes in `but` are not parsed."""
        return self._with_staged(self._catalog.links.to_names(self._source, keys), keys, but)

    def backlinks(self, paths: Iterable[str]) -> dict[str, Sequence[StoredLink]]:
        """Returns, by note, the links that lead to one of `paths`."""
        paths = set(paths)
        return self._leading_to(paths, self.links(self.keys_of(paths)))

    def fragment_backlinks(self, path: str) -> dict[str, Sequence[StoredLink]]:
        """Like `backlinks`, but it may leave out the links that name no heading or block."""
        keys = self.keys_of([path])
        return self._leading_to({path}, self._with_staged(self._catalog.links.with_fragments(self._source, keys), keys))

    def has_broken_fragment(self, link: StoredLink, path: str) -> bool:
        """Whether the note at `path`, which `link` leads to, is known to lack the heading or block that it names."""
        if not (link.fragment and is_markdown(path)):
            return False
        if path not in self._anchors:
            self._anchors[path] = self._read_anchors(path)
        anchors = self._anchors[path]
        return anchors is not None and anchors.is_broken(link.fragment, link.style)

    def broken_self_links(self, path: str) -> list[str]:
        """Returns the targets of a note's links to its own headings and blocks that lead nowhere."""
        if self._draft and path in self._exists_after_draft:
            links = self._draft.staged_links.parsed(path).links
            links_to_itself = any(not link.target for link in links)
            fragments = anchors_in(self.text_of(path)).broken_self_links(links) if links_to_itself else []
        else:
            fragments = self._catalog.links.missing_anchors_of(self._source, path)
        return [f"#{fragment}" for fragment in fragments]

    def report(self) -> LinkReport:
        """The catalog knows where each link leads, so only the notes that staged changes affect are resolved anew."""
        linking_to_staged = self._catalog.links.to_names(self._source, set(map(name_key, self._exists_after_moves)))
        affected = {*self._exists_after_moves, *linking_to_staged}
        unlinked = set(self._catalog.links.unlinked(self._source, but_from=affected)) - self._exists_after_moves.keys()
        unlinked.update(path for path, exists in self._exists_after_moves.items() if exists)
        broken = []
        for note, target, found in self._resolved_anew(affected):
            if not found:
                broken.append((note, target))
            elif found.path != note:
                unlinked.discard(found.path)
        broken += self._missing_parts(affected)
        by_note = sorted(dict.fromkeys(broken), key=lambda link: link[0])
        orphans = [path for path in unlinked if is_markdown(path) and not logseq.is_backup(path)]
        return LinkReport(by_note, sorted(orphans))

    def broken_since(self, earlier: "LinkGraph", but: Container[str], moved_from: Mapping[str, str]) -> list[str]:
        """Returns the notes with a link that led to a file in `earlier`, and that a staged removal or move has broken.

        `moved_from` gives the paths that the moved files have in `earlier`.
        """
        keys = earlier.keys_of(path for path, exists in self._exists_after_moves.items() if not exists)
        if not keys:
            return []
        by_note = self.links(keys, but)
        by_note |= {note: self.links_of(note) for note in moved_from if note not in but}  # Any of these may break.

        def is_broken(link: StoredLink, note: str) -> bool:
            return not self._leads_to(link, note) and bool(earlier._leads_to(link, moved_from.get(note, note)))

        return sorted(note for note, links in by_note.items() if any(is_broken(link, note) for link in links))

    def notes_affected_by_removal(self, path: str) -> tuple[list[str], list[str]]:
        """Returns the notes that linked to a file whose removal is staged.

        The first list has those whose links are now broken, and the second those whose links lead to another file.
        """
        names = list(map(fold_name, logseq.given_names(self._stored_text(path)))) if logseq.is_page(path) else []

        def named_before_removal(key: str) -> list[str]:
            paths = self.paths_named(key)
            return [*paths, path] if key == name_key(path) else paths

        earlier = LinkResolver(named_before_removal)
        broken, diverted = set[str](), set[str]()
        for note, links in self.links({name_key(name) for name in (path, *names)}).items():
            for link in links:
                was = earlier.resolve(link.target, link.style, note)
                led_there = was.path == path if was else fold_name(link.target) in names
                if not led_there:
                    continue
                if self._leads_to(link, note):
                    diverted.add(note)
                else:
                    broken.add(note)
        return sorted(broken), sorted(diverted)

    def text_of(self, path: str) -> str:
        if self._draft and path in self._exists_after_draft:
            return decode(self._draft.read(path) or b"", self._encoding).text
        return self._stored_text(path)

    def was_read_from(self, path: str, data: bytes) -> bool:
        """Whether the links that `links` gives for this note are those of `data`."""
        if path in self._exists_after_moves:
            return True
        item = self._catalog.items.first_in(self._source, path)
        return item is not None and item.digest.startswith(content_version(data))

    def paths_named(self, key: str) -> list[str]:
        """Returns the paths of the files with this `name_key`."""
        stored = self._catalog.files.named(self._source, key)
        drafted = self._draft.staged_links.named(key) if self._draft else set()
        named = sorted(drafted.union(stored, self._moved_by_key.get(key, ())))
        return [path for path in named if self._exists_after_moves.get(path, path in stored)]

    def _with_staged(
        self, stored: dict[str, list[StoredLink]], keys: Collection[str], but: Container[str] = ()
    ) -> dict[str, list[StoredLink]]:
        """Replaces the `stored` links of staged notes with their new ones, and keeps only those with `keys`."""
        found = {path: links for path, links in stored.items() if path not in self._exists_after_moves}
        if self._draft:
            linking = self._draft.staged_links.linking(keys, but)
            found |= {path: self.links_of(path) for path in linking if path in self._exists_after_moves}
        found = {path: [link for link in links if name_key(link.target) in keys] for path, links in found.items()}
        return {path: links for path, links in found.items() if links}

    def _leading_to(self, paths: set[str], by_note: dict[str, list[StoredLink]]) -> dict[str, Sequence[StoredLink]]:
        found = {
            note: [link for link in links if self._leads_to(link, note) in paths]
            for note, links in sorted(by_note.items())
        }
        return {note: links for note, links in found.items() if links}

    def _resolved_anew(self, affected: set[str]) -> Iterator[tuple[str, str, Resolved | None]]:
        """Yields the note, target and destination of each link for which the catalog's answer may not hold."""
        for note, target, style in self._catalog.links.broken(self._source):
            if note not in affected:
                # The catalog follows the names of files, and not those that Logseq's pages give themselves.
                yield note, target, self._page_called(target) if style == "wiki" else None
        for note in affected:
            for link in self.links_of(note):
                yield note, link.target, self.resolve(link.target, link.style, note)

    def _missing_parts(self, affected: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Yields the links to missing headings and blocks, as in `LinkReport.broken`."""
        by_note = self._catalog.links.all_with_fragments(self._source)
        by_note |= {note: self.links_of(note) for note in affected}
        for note, links in by_note.items():
            for link in links:
                path = self._leads_to(link, note) if link.fragment else None
                if path and self.has_broken_fragment(link, path):
                    yield note, with_fragment(link)
        for note, fragment in self._catalog.links.missing_anchors(self._source):
            if note not in self._exists_after_moves:
                yield note, f"#{fragment}"
        for note, exists in self._exists_after_draft.items():
            if exists:
                yield from ((note, target) for target in self.broken_self_links(note))

    def _read_anchors(self, path: str) -> Anchors | None:
        """Returns a note's headings and blocks, or None unless the whole note has been read."""
        if path in self._exists_after_draft:
            return anchors_in(self.text_of(path))
        file = self._catalog.files.get(self._source, path)
        item = self._catalog.items.first_in(self._source, path)
        if not (file and item and file.state is FileState.READ):
            return None
        content = self._catalog.items.content(item.digest)
        is_cut = content.failure and content.failure.code is not FailureCode.DAMAGED
        return None if is_cut else _stored_anchors(content.packed, content.outline)

    def _stored_text(self, path: str) -> str:
        item = self._catalog.items.first_in(self._source, path)
        return self._catalog.items.content(item.digest).text if item else ""

    def _leads_to(self, link: StoredLink, note: str) -> str | None:
        found = self.resolve(link.target, link.style, note)
        return found.path if found else None

    def _page(self, target: str) -> Resolved | None:
        return super()._page(target) or self._page_called(target)

    def _page_called(self, name: str) -> Resolved | None:
        """Finds a Logseq page by its `title::` or `alias::`."""
        name = fold_name(name)
        if name not in self._pages_called:
            stored = self._catalog.links.notes_called(self._source, name)
            drafted = self._draft.staged_links.pages_called(name) if self._draft else set()
            present = [path for path in drafted.union(stored) if self._exists_after_draft.get(path, path in stored)]
            paths = [path for path in present if name in self._given_names(path)]
            moved = [self._moves.get(path, path) for path in paths]
            self._pages_called[name] = Resolved(min(moved), "alias") if moved else None
        return self._pages_called[name]

    def _given_names(self, path: str) -> list[str]:
        """Returns a Logseq page's folded title and aliases. Other notes have none: Obsidian links to neither."""
        if not logseq.is_page(path):
            return []
        return [fold_name(name) for name in logseq.given_names(self.text_of(path))]


def as_stored(link: WrittenLink) -> StoredLink:
    return StoredLink(link.target, link.style, link.start, link.fragment.name if link.fragment else "")


def with_fragment(link: StoredLink) -> str:
    return f"{link.target}#{link.fragment}"


# Both are cached, because each write of a script may link into the same long note.
@lru_cache(maxsize=4)
def anchors_in(text: str) -> Anchors:
    return Anchors(text, Note("any.md", text).structure.headings)


@lru_cache(maxsize=4)
def _stored_anchors(packed: str | bytes, outline: str) -> Anchors:
    content = Content(packed, outline=outline)
    return Anchors(content.text, content.headings)
