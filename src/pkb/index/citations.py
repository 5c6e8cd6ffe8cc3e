"""Links by URL: a note of any source can cite a mail, or a file of any source, by the `url` of its hit."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from pkb.errors import InvalidInput, NotFound
from pkb.formats.names import fold_name, name_key
from pkb.formats.note.resolving import LinkResolver
from pkb.formats.note.urls import find_urls, id_in, id_key, obsidian_url, url_key, web_hosts
from pkb.formats.text import line_numbers
from pkb.index.catalog import Catalog, StoredItem
from pkb.index.catalog.records import Citation
from pkb.index.link_graph import LinkGraph, StagedChanges
from pkb.sources.base import Source
from pkb.sources.ids import Sources


class CitedFile(NamedTuple):
    """A file that a URL names. The file need not exist."""

    source: Source
    path: str


class Citations:
    """Finds and resolves citations as of one moment, with the staged changes of `draft` applied."""

    def __init__(self, catalog: Catalog, sources: Sources, draft: StagedChanges | None) -> None:
        self._catalog = catalog
        self._sources = sources
        self._draft = draft
        self._resolvers = {source: LinkResolver(partial(self._paths_ever_named, source)) for source in sources}
        self._web_hosts = {host for source in sources for host in web_hosts(source.url_root)}
        """The hosts of WebDAV sources. A link to any other place on the web cites nothing."""

    def all_citations(self) -> list[Citation]:
        stored = self._catalog.links.citations.with_keys(None)
        return self._with_unstored(stored, self._draft.paths if self._draft else (), self._web_hosts)

    def in_note(self, source: Source, path: str) -> list[Citation]:
        if self._web_hosts or self._is_staged(source.name, path):
            return self._parse_note(source, path)
        return self._catalog.links.citations.in_note(source.name, path)

    def of_files(self, source: Source, paths: Iterable[str]) -> list[Citation]:
        """Returns the citations of these paths, whether or not a file is there."""
        return self._citing({CitedFile(source, path) for path in paths}, set())

    def of_item(self, id: str) -> list[Citation]:
        """Returns the citations of an item. An attachment has the URL of its message, and so shares its citations."""
        item = self._catalog.items.get(id)
        if not item or not _has_own_url(item):
            source, path = self._sources.locate(id)
            return self._citing({CitedFile(source, path)}, {self._id_of_file(source, path)})
        copies = self._catalog.items.copies(id)
        files = {CitedFile(self._sources[copy.source], copy.path) for copy in copies if not copy.span}
        return self._citing(files, {id, f"mail:{item.message_id}"} if item.message_id else {id})

    def resolve(self, url: str) -> list[str]:
        """Returns the ids that `url` leads to. Sources can overlap, so a file may have several."""
        if id := self._contained_item(url):
            return [id]
        return [self._id_of_file(*file) for file in self.candidate_files(url) if self._exists(file)]

    def is_broken(self, url: str) -> bool:
        """Whether `url` names something in the base that is missing. Nothing is known of what lies outside."""
        if self.resolve(url):
            return False
        if (id_in(url) or "").startswith("mail:"):
            return self._catalog.items.has_mail()
        return any(
            not source.guards.why_hidden(path) and not self._catalog.files.is_folder(source.name, path)
            for source, path in self.candidate_files(url)
        )

    def candidate_files(self, url: str) -> list[CitedFile]:
        """Returns the files that `url` may name: by an id, by a source's own URLs, or in Obsidian's way."""
        by_id = []
        id = id_in(url)
        if id and not id.startswith("mail:"):
            with suppress(InvalidInput):
                by_id.append(self._as_spelled(*self._sources.locate(id)))
        if by_id and self._exists(by_id[0]):
            return by_id
        by_address = [self._as_spelled(source, path) for source in self._sources if (path := source.path_at(url))]
        return [*by_id, *by_address, *self._in_vaults(url)]

    def _citing(self, files: Collection[CitedFile], ids: set[str]) -> list[Citation]:
        """Returns the citations of `files` and `ids`. Keys find the candidates, and each is then resolved."""
        keys = set(map(id_key, ids))
        for source, path in files:
            keys |= {name_key(path), id_key(self._sources.id_of(source.name, path))}
            with suppress(NotFound):
                keys.add(url_key(source.url(path)))
        sources = {file.source for file in files}
        hosts = {host for source in sources for host in web_hosts(source.url_root)}
        staged = self._draft.staged_links.linking(keys | hosts) if self._draft else ()
        return [
            citation
            for citation in self._with_unstored(self._catalog.links.citations.with_keys(keys), staged, hosts)
            if self._contained_item(citation.url) in ids
            or any(file in files for file in self.candidate_files(citation.url))
        ]

    def _with_unstored(self, stored: list[Citation], staged: Iterable[str], hosts: Collection[str]) -> list[Citation]:
        """Completes `stored` by parsing the `staged` notes, and the notes that link to one of `hosts`.

        The catalog lacks the former, and of a web link it knows only the host.
        """
        notes = self._catalog.links.citations.notes_with_hosts(hosts)
        if self._draft:
            notes |= {(self._draft.store.name, path) for path in staged}
        parsed = [citation for name, path in notes for citation in self._parse_note(self._sources[name], path)]
        current = [citation for citation in stored if not self._is_staged(citation.source, citation.note)]
        return sorted({*current, *parsed})

    def _parse_note(self, source: Source, path: str) -> list[Citation]:
        draft = self._draft if self._is_staged(source.name, path) else None
        if draft:
            parsed = draft.staged_links.parsed(path)
            if not (parsed.urls or parsed.web_hosts & self._web_hosts):
                return []
        text = LinkGraph(self._catalog, source, draft).text_of(path)
        urls = [written for written in find_urls(text) if self._may_cite(written.url)]
        lines = line_numbers(text, [offset for offset, _ in urls])
        return [Citation(source.name, path, offset, lines[offset], url) for offset, url in urls]

    def _may_cite(self, url: str) -> bool:
        """A web address is a citation only if it lies in a source."""
        return not url.startswith("http") or bool(self.candidate_files(url))

    def _contained_item(self, url: str) -> str | None:
        """Returns the id of the mail that `url` names, or of another item that is not a file."""
        id = id_in(url) or ""
        candidates = [id]
        if url.startswith("mid:"):  # After its slash, a `mid:` can name one part of the message.
            candidates.append(id.partition("/")[0])
        for candidate in filter(None, candidates):
            item = self._catalog.items.get(candidate)
            if item and _has_own_url(item):
                return candidate
        return None

    def _in_vaults(self, url: str) -> Iterator[CitedFile]:
        """Resolves an `obsidian:` URL. It names a vault by its folder, and a file in it as a wikilink would."""
        _, vault, name = obsidian_url(url)
        if not (vault and name):
            return
        for source in self._sources:
            folder = source.settings.folder
            if folder and fold_name(folder.name) == fold_name(vault):
                found = self._resolvers[source].resolve(name, "wiki", "")
                yield CitedFile(source, found.path if found else name)

    def _as_spelled(self, source: Source, path: str) -> CitedFile:
        """Corrects the spelling of `path` to that of the existing file, if there is one."""
        found = self._resolvers[source].resolve(f"/{path}", "markdown", "")
        return CitedFile(source, found.path if found else path)

    def _id_of_file(self, source: Source, path: str) -> str:
        """Returns the id of a file. A file that holds one message has that message's id."""
        item = None if self._is_staged(source.name, path) else self._catalog.items.first_in(source.name, path)
        return item.id if item and not item.span else self._sources.id_of(source.name, path)

    def _exists(self, file: CitedFile) -> bool:
        if self._draft and self._is_staged(file.source.name, file.path):
            return self._draft.staged_links.presence[file.path]
        return self._catalog.files.is_file(file.source.name, file.path)

    def _paths_ever_named(self, source: Source, key: str) -> set[str]:
        """Returns the paths with this `name_key`, including files that a staged change removes."""
        staged = self._draft.staged_links.named(key) if self._draft and self._draft.store is source else set()
        return staged.union(self._catalog.files.named(source.name, key))

    def _is_staged(self, source: str, path: str) -> bool:
        return bool(self._draft and self._draft.store.name == source and path in self._draft.staged_links.presence)


def _has_own_url(item: StoredItem) -> bool:
    """Whether the item is cited by its id rather than by its file, as mail and the items of a container are."""
    return bool(item.message_id or item.span)
