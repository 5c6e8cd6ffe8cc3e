"""Every read, run on an index that is fresh and is mended if need be."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from pkb import model
from pkb.changes.draft import Draft
from pkb.errors import InvalidInput, NotFound
from pkb.index.index import Index
from pkb.reading import archive, browsing, completing, downloads, fetching, linked, links, searching, status, threads
from pkb.reading.naming import is_folder, resolve

P = ParamSpec("P")
T = TypeVar("T")


def _fresh(read: Callable[Concatenate["Reader", P], T]) -> Callable[Concatenate["Reader", P], T]:
    @wraps(read)
    def reading(reader: "Reader", /, *arguments: P.args, **named: P.kwargs) -> T:
        return reader.index.reading(lambda: read(reader, *arguments, **named))

    return reading


class Reader:
    def __init__(self, index: Index) -> None:
        self.index = index

    @_fresh
    def search(self, query: str, limit: int, cursor: str | None) -> model.Hits:
        return searching.search(self.index, query, _bounded(limit), cursor)

    @_fresh
    def matches(self, query: str) -> list[model.Item]:
        return searching.matches(self.index, query)

    @_fresh
    def fetch(
        self, draft: Draft | None, id: str, section: str | None, page: int | None, cursor: str | None
    ) -> model.Fetched:
        return fetching.fetch(self.index, draft, resolve(self.index, draft, id), section, page, cursor)

    @_fresh
    def whole(self, draft: Draft | None, id: str) -> model.Fetched:
        return fetching.whole(self.index, draft, resolve(self.index, draft, id)).fetched

    @_fresh
    def id_called(self, name: str) -> str:
        """A name that nothing has now is given back: it may be that of a deleted note."""
        try:
            return resolve(self.index, None, name).id
        except NotFound:
            if is_folder(self.index, name):
                raise InvalidInput(f"{name!r} is a folder. Name one file in it, or leave `id` out.") from None
            return name

    @_fresh
    def browse(self, folder: str, cursor: str | None) -> model.Listing:
        return browsing.browse(self.index, folder, cursor)

    @_fresh
    def links(self, draft: Draft | None, id: str | None, cursor: str | None) -> model.Links:
        if not id:
            return links.links_of_base(self.index, draft, cursor)
        target = resolve(self.index, draft, id)
        if target.is_mail:
            return model.Links(id=target.id)
        return links.links_of(self.index, draft, target.source, target.path, cursor)

    @_fresh
    def link_resolver(self, id: str) -> Callable[[str, str], str | None]:
        return linked.link_resolver(self.index, id)

    @_fresh
    def file_bytes(self, id: str, most: int) -> bytes:
        return linked.file_bytes(self.index, id, most)

    @_fresh
    def find_documents(
        self, wanted: tuple[Any, ...], limit: int, cursor: str | None, on_folder: archive.OnFolder | None
    ) -> model.FoundDocuments:
        return archive.find_documents(self.index, archive.Wanted(*wanted), _bounded(limit), cursor, on_folder)

    @_fresh
    def recent_documents(self, limit: int) -> model.Documents:
        return archive.recent_documents(self.index, _bounded(limit))

    @_fresh
    def thread(self, id: str, cursor: str | None) -> model.Thread:
        return threads.thread(self.index, id, cursor)

    @_fresh
    def describe(self, id: str) -> model.Document:
        return downloads.describe(self.index, id)

    @_fresh
    def download(self, id: str, filename: str | None, on_bytes: downloads.OnBytes | None) -> model.Downloaded:
        return downloads.download(self.index, id, filename, on_bytes)

    @_fresh
    def status(self, id: str | None) -> model.Status:
        return status.status(self.index, id)

    @_fresh
    def complete(self, typed: str, kind: str | None) -> list[str]:
        if kind == "folder":
            return completing.complete_folder(self.index, typed)
        return completing.complete_id(self.index, typed, kind)

    def progress(self) -> model.Progress | None:
        self.index.read_written()
        progress: model.Progress | None = self.index.mending(self.index.state)["indexing"]
        return progress


def _bounded(limit: int) -> int:
    """A program may say sys.maxsize for "all"."""
    if limit < 1:
        raise InvalidInput(f"`limit` is {limit}, and must be at least 1.")
    return min(limit, 2**30)
