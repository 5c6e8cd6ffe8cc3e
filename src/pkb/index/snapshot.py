"""The index at one moment, and how complete that moment is."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import cache, cached_property, partial
from typing import Concatenate, ParamSpec, TypeVar

from pkb.errors import Unavailable
from pkb.formats.mail.headers import name_and_address
from pkb.formats.names import name_key, with_parents
from pkb.formats.note.note import is_markdown
from pkb.index.catalog import Catalog, FailureCode, StoredFile, StoredItem
from pkb.index.catalog.catalog import call_on_catalog
from pkb.index.citations import Citations
from pkb.index.completeness import Completeness, completeness_of
from pkb.index.generation import Generation
from pkb.index.ingest.health import Lag
from pkb.index.ingest.originals import original_chunks
from pkb.index.ingest.tesseract import tesseract_installed
from pkb.index.link_graph import LinkGraph, StagedChanges
from pkb.index.search.conditions import SearchContext
from pkb.index.search.query import ParsedQuery
from pkb.index.search.ranking import Ranking
from pkb.index.search.scope import Scope, relax_query
from pkb.index.search.search import Search
from pkb.index.text.reader import TextView
from pkb.index.text.text_index import TextCommit
from pkb.sources.base import Source
from pkb.sources.obsidian import task_statuses

P = ParamSpec("P")
T = TypeVar("T")
_LONGEST_COMPARED_CHARS = 200


class Snapshot:
    """Everything that a read operation may ask. It is valid only in the thread and the `with` block that took it."""

    def __init__(self, generation: Generation, committed: TextCommit, lag: Lag) -> None:
        self.config = generation.config
        self.sources = generation.sources
        self.files = generation.catalog.files
        self.items = generation.catalog.items
        self.listings = generation.catalog.listings
        self.texts = generation.catalog.texts
        self.rename_candidates = generation.catalog.rename_candidates
        self.changes = generation.catalog.changes
        self.vectors = generation.vectors
        self._generation = generation
        self._catalog = generation.catalog
        self._committed = committed
        self._lag = lag

    @cached_property
    def completeness(self) -> Completeness:
        return completeness_of(self._generation, self.text, self._lag)

    @property
    def knows_all_notes(self) -> bool:
        """False while a source is not listed, or a note waits to be read or to be tried again."""
        return self.completeness.is_listed and not self.files.has_unread_notes()

    def failed_notes(self, source: str, *, with_placeholders: bool) -> list[str]:
        """Returns the paths of the notes that could not be read, and of the folders that could not be listed."""
        failed = self.files.failed(with_placeholders=with_placeholders)
        return [file.path for file in failed if file.source == source and (is_markdown(file.path) or _is_folder(file))]

    def check_reachable(self, source: str, path: str) -> None:
        """Raises if `path` only seems to be missing, because it is or lies in a folder that could not be listed."""
        for folder in with_parents(path):
            file = self.files.get(source, folder)
            if file and file.failure and _is_folder(file):
                raise Unavailable(f"{self.sources.id_of(source, folder)!r} could not be read. {file.failure.reason}")

    @property
    def has_ocr(self) -> bool:
        return tesseract_installed()

    def search(self, query: ParsedQuery, *, is_exact: bool = False) -> Search:
        """If `is_exact`, no phrase is loosened, no word corrected, and no file left out that Obsidian excludes."""
        if not is_exact:
            query = relax_query(self._search_context, query)
        scope = Scope(self._search_context, query, () if is_exact else self.sources)
        ranking = Ranking(scope, query, self.vectors, corrects=not is_exact)
        return Search(self._search_context, ranking, query)

    def numbers_within(self, query: ParsedQuery) -> list[int]:
        """Returns the numbers of the items that meet the query's conditions."""
        return Scope(self._search_context, query).filter_numbers(None)

    def my_addresses(self) -> list[str]:
        configured = [name_and_address(mailbox)[1] for mailbox in self.config.me]
        return list(filter(None, configured)) or self.items.senders_of_sent_mail()

    def task_statuses(self, source: str) -> dict[str, str]:
        return task_statuses(self.sources[source])

    def run_in_worker(self, function: Callable[Concatenate[Catalog, P], T], *arguments: P.args, **named: P.kwargs) -> T:
        """Calls `function` in a worker, under the limits of a question. It sees this moment or a slightly later one."""
        return self._generation.questions.ask(partial(call_on_catalog, self._catalog.path, function, arguments, named))

    def link_graph(self, source: Source, draft: StagedChanges | None = None) -> LinkGraph:
        """A `draft` of another source is ignored."""
        return LinkGraph(self._catalog, source, draft if draft and draft.store is source else None)

    def citations(self, draft: StagedChanges | None = None) -> Citations:
        return Citations(self._catalog, self.sources, draft)

    def similar_ids(self, name: str) -> list[str]:
        """Returns the ids of the files that a misspelt `name` may have meant."""
        key = name_key(name)
        near = get_close_matches(key[:_LONGEST_COMPARED_CHARS], self.files.names_like(key), n=3)
        return [self.sources.id_of(file.source, file.path) for file in self.files.with_names(near, limit=5)]

    def original(self, item: StoredItem) -> Iterator[bytes]:
        """Returns the item's bytes in chunks. They are read lazily, which may be after the snapshot has ended."""
        return original_chunks(self._generation, item)

    @cached_property
    def text(self) -> TextView:
        return self._generation.text.view(self._committed)

    @cached_property
    def _search_context(self) -> SearchContext:
        return SearchContext(
            catalog=self._catalog,
            view=self.text,
            sources=self.sources.names,
            my_addresses=cache(self.my_addresses),
            task_statuses=cache(self.task_statuses),
        )


def _is_folder(failed: StoredFile) -> bool:
    """A folder that could not be listed is recorded as a file without a size."""
    return failed.failure is not None and failed.failure.code is FailureCode.UNREACHABLE and not failed.size
