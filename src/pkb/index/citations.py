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
from pkb.index.catalog import Catalog
from pkb.index.catalog.records import Citation
from pkb.index.link_graph import LinkGraph, Overlay
from pkb.sources.base import Source
from pkb.sources.ids import Sources


class CitedFile(NamedTuple):
    """It need not exist."""

    source: Source
    path: str


class Citations:
    """For one moment."""

    def __init__(self, catalog: Catalog, sources: Sources, overlay: Overlay | None) -> None:
        self._catalog = catalog
        self._sources = sources
        self._overlay = overlay
        self._resolvers = {source: LinkResolver(partial(self._ever_named, source)) for source in sources}
        self._web_hosts = {host for source in sources for host in web_hosts(source.url_root)}
        """Those of WebDAV sources. A link to any other place on the web cites nothing."""

    def everywhere(self) -> list[Citation]:
        stored = self._catalog.links.citations.with_keys(None)
        return self._completed(stored, self._overlay.paths if self._overlay else (), self._web_hosts)

    def in_note(self, source: Source, path: str) -> list[Citation]:
        if self._web_hosts or self._is_staged(source.name, path):
            return self._written_in(source, path)
        return self._catalog.links.citations.in_note(source.name, path)

    def of_files(self, source: Source, paths: Iterable[str]) -> list[Citation]:
        """Those that name one of these places, whether or not a file is there."""
        return self._of({CitedFile(source, path) for path in paths}, set())

    def of_item(self, id: str) -> list[Citation]:
        """An attachment has the URL of its message, and so shares its citations."""
        item = self._catalog.items.get(id)
        if not item or not (item.message_id or item.span):
            source, path = self._sources.locate(id)
            return self._of({CitedFile(source, path)}, {self._item_in(source, path)})
        copies = self._catalog.items.copies(id)
        files = {CitedFile(self._sources[copy.source], copy.path) for copy in copies if not copy.span}
        return self._of(files, {id, f"mail:{item.message_id}"} if item.message_id else {id})

    def reached(self, url: str) -> list[str]:
        """The ids that it leads to. Sources can overlap, so a file may have several."""
        if id := self._contained_item(url):
            return [id]
        return [self._item_in(*file) for file in self.files_meant(url) if self._exists(file)]

    def is_broken(self, url: str) -> bool:
        """Never for what lies outside the base, since nothing is known of that."""
        if self.reached(url):
            return False
        if (id_in(url) or "").startswith("mail:"):
            return self._catalog.items.has_mail()
        return any(
            not source.guards.hides(path) and not self._catalog.files.is_folder(source.name, path)
            for source, path in self.files_meant(url)
        )

    def files_meant(self, url: str) -> list[CitedFile]:
        own = []
        if (id := id_in(url)) and not id.startswith("mail:"):
            with suppress(InvalidInput):
                own.append(self._file(*self._sources.locate(id)))
        if own and self._exists(own[0]):
            return own
        files = [self._file(source, path) for source in self._sources if (path := source.path_at(url))]
        return [*own, *files, *self._in_vaults(url)]

    def _of(self, files: Collection[CitedFile], ids: set[str]) -> list[Citation]:
        keys = set(map(id_key, ids))
        for source, path in files:
            keys |= {name_key(path), id_key(self._sources.id_of(source.name, path))}
            with suppress(NotFound):
                keys.add(url_key(source.url(path)))
        hosts = {host for source in {source for source, _ in files} for host in web_hosts(source.url_root)}
        staged = self._overlay.staged.linking(keys | hosts) if self._overlay else ()
        return [
            citation
            for citation in self._completed(self._catalog.links.citations.with_keys(keys), staged, hosts)
            if self._contained_item(citation.url) in ids
            or any(file in files for file in self.files_meant(citation.url))
        ]

    def _completed(self, stored: list[Citation], staged: Iterable[str], hosts: Collection[str]) -> list[Citation]:
        """With those of staged notes, and the web links, of which the catalog knows only the hosts."""
        notes = self._catalog.links.citations.notes_with_hosts(hosts)
        notes |= {(self._overlay.store.name, path) for path in staged} if self._overlay else set()
        parsed = [citation for name, path in notes for citation in self._written_in(self._sources[name], path)]
        current = [citation for citation in stored if not self._is_staged(citation.source, citation.note)]
        return sorted({*current, *parsed})

    def _written_in(self, source: Source, path: str) -> list[Citation]:
        overlay = self._overlay if self._is_staged(source.name, path) else None
        if overlay:
            parsed = overlay.staged.parsed(path)
            if not (parsed.urls or parsed.web_hosts & self._web_hosts):
                return []
        text = LinkGraph(self._catalog, source, overlay).text_of(path)
        urls = [(offset, url) for offset, url in find_urls(text) if not url.startswith("http") or self.files_meant(url)]
        lines = line_numbers(text, [offset for offset, _ in urls])
        return [Citation(source.name, path, offset, lines[offset], url) for offset, url in urls]

    def _contained_item(self, url: str) -> str | None:
        """The id of the mail, or of another item that is no file, which it names."""
        id = id_in(url) or ""
        # After its slash, a `mid:` can name one part of the message.
        for meant in (id, id.partition("/")[0]) if url.startswith("mid:") else (id,):
            if meant and (item := self._catalog.items.get(meant)) and (item.message_id or item.span):
                return meant
        return None

    def _in_vaults(self, url: str) -> Iterator[CitedFile]:
        """Obsidian calls a vault by its folder's name, and finds the file in it as it would for a wikilink."""
        _, vault, name = obsidian_url(url)
        for source in self._sources if vault and name else ():
            if (folder := source.settings.folder) and fold_name(folder.name) == fold_name(vault):
                found = self._resolvers[source].resolve(name, "wiki", "")
                yield CitedFile(source, found.path if found else name)

    def _file(self, source: Source, path: str) -> CitedFile:
        """As the file is spelled, if there is one."""
        found = self._resolvers[source].resolve(f"/{path}", "markdown", "")
        return CitedFile(source, found.path if found else path)

    def _item_in(self, source: Source, path: str) -> str:
        """A file that holds one message goes by the id of that."""
        item = None if self._is_staged(source.name, path) else self._catalog.items.first_in(source.name, path)
        return item.id if item and not item.span else self._sources.id_of(source.name, path)

    def _exists(self, file: CitedFile) -> bool:
        if self._overlay and self._is_staged(file.source.name, file.path):
            return self._overlay.staged.presence[file.path]
        return self._catalog.files.is_file(file.source.name, file.path)

    def _ever_named(self, source: Source, key: str) -> set[str]:
        """Also the files that are staged away."""
        staged = self._overlay.staged.named(key) if self._overlay and self._overlay.store is source else set()
        return staged.union(self._catalog.files.named(source.name, key))

    def _is_staged(self, source: str, path: str) -> bool:
        return bool(self._overlay and self._overlay.store.name == source and path in self._overlay.staged.presence)
