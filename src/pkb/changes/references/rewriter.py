"""Rewrites the files that refer to something which is moved or renamed, and collects warnings about the rest."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple, TypeVar

from pkb.changes.draft import Draft
from pkb.changes.notices import listed
from pkb.changes.references.broken_links import breaks_links_into
from pkb.errors import PkbError, explained
from pkb.formats.documents.canvas_source import is_canvas, text_card_strings
from pkb.formats.note.note import Note, is_markdown
from pkb.formats.text import decode, decode_for_editing
from pkb.index.catalog.rename_candidates import RenameCandidates
from pkb.index.index import Index
from pkb.notices import join_notices

T = TypeVar("T")
UNREAD = "{} could not be read, so nothing there was changed."
_IN_QUERIES = "Queries are not rewritten, and those in {} may use the old name."
_IN_LINKED_HEADING = "A heading in {} has changed, and some links to it now lead nowhere. `links` lists them."
_HEADING = re.compile(r"\n#+ .*")


class Rewritten(NamedTuple):
    """What a move or a rename has done to the files that refer to its subject."""

    paths: list[str]
    """The files whose content has changed, by their new paths."""
    notice: str | None = None
    """Says what could not be rewritten."""


class Rewriter:
    """One pass of a move or a rename over a source. It stages its changes in `draft`."""

    def __init__(self, draft: Draft, index: Index, verb: str) -> None:
        """`verb` is "moved" or "renamed", for the errors that begin with "Nothing was moved"."""
        self.draft = draft
        self.index = index
        self._verb = verb
        self._encoding = draft.store.settings.encoding
        self._staged = set(draft.paths)
        self._moved = draft.moves()
        self._written = draft.written()
        self._changed: set[str] = set()
        self._texts_before_heading_change: dict[str, str] = {}
        """The earlier text of each note in which a heading has been rewritten."""
        self._warnings: dict[str, set[str]] = defaultdict(set)

    def id_of(self, path: str) -> str:
        return self.index.sources.id_of(self.draft.store.name, path)

    def query_catalog(self, query: Callable[[RenameCandidates, str], T]) -> T:
        return query_catalog(self.index, self.draft.store.name, query)

    def files(
        self, query: Callable[[RenameCandidates, str], list[str]], is_of_kind: Callable[[str], bool]
    ) -> list[str]:
        """Returns the files of one kind that `query` finds, and those in the draft, which the catalog cannot know."""
        known = self.query_catalog(query)
        stored = [self._moved.get(path, path) for path in known if path in self._moved or path not in self._staged]
        return sorted(filter(is_of_kind, {*stored, *self._written}))

    def indexed_texts(self, paths: list[str]) -> dict[str, str]:
        """Returns the texts that the catalog holds whole and up to date. Each saves a request to a remote source."""
        stored = [path for path in paths if path not in self.draft]
        return self.query_catalog(lambda catalog, source: catalog.current_texts(source, stored)) if stored else {}

    def stored_text(self, path: str) -> str:
        """Returns a document's text in the store, ignoring the draft. If it cannot be read, warns and returns ""."""
        if self._can_read(path):
            with suppress(PkbError):
                return decode(self.draft.store.read_if_present(path) or b"", self._encoding).text
        self.warn(UNREAD, path)
        return ""

    def rewrite(self, path: str, change: Callable[[str], str]) -> None:
        """Stages `change(text)` as the file's new text, in its own encoding, if that differs."""
        with self.explain_failure(path):
            data = self._read(path)
            text = decode(data, self._encoding).text
            changed = change(text)
            if changed != text:
                self.draft.write(path, decode_for_editing(data, self._encoding).encode(changed))
                self._changed.add(path)
                self.compare_headings(path, text, changed)

    def compare_headings(self, path: str, before: str, after: str) -> None:
        """Remembers a note whose headings differ. Rewriting a link or a tag in a heading can break its backlinks."""
        if is_markdown(path) and _HEADING.findall(f"\n{before}") != _HEADING.findall(f"\n{after}"):
            self._texts_before_heading_change.setdefault(path, before)

    def explain_failure(self, path: str) -> AbstractContextManager[None]:
        """Starts the message of any error inside with the file that would have had to change."""
        return explained(before=f"Nothing was {self._verb}, because {path!r} would have to change: ")

    def warn(self, sentence: str, path: str) -> None:
        """Adds a warning about a file to the notice. All files with the same `sentence` are listed at its `{}`."""
        self._warnings[sentence].add(path)

    def warn_about_queries(self, mention: re.Pattern[str], sentence: str = _IN_QUERIES) -> None:
        """Warns about each file with a query that matches `mention`. Bases are left out, since they are rewritten."""
        paths = self.files(RenameCandidates.notes_with_queries, is_markdown)
        paths += self.files(RenameCandidates.bases_and_canvases, is_canvas)
        indexed = self.indexed_texts(paths)
        for path in paths:
            text = indexed.get(path) or self.markdown_of(path)
            queries = Note("any.md", text).queries if mention.search(text) else []
            if any(query.language != "base" and mention.search(query.code) for query in queries):
                self.warn(sentence, path)

    def result(self, *notices: str | None, moves: Mapping[str, str] = {}) -> Rewritten:
        """Returns the changed files and the notice. With `moves`, files are named by the paths that they will get."""
        changed = sorted(moves.get(path, path) for path in self._changed)
        return Rewritten(changed, join_notices(*self.warnings(moves), *notices))

    def warnings(self, moves: Mapping[str, str] = {}) -> Iterator[str]:
        """Yields the sentences of the notice. Call it once the whole change is staged."""
        for path, before in self._texts_before_heading_change.items():
            if breaks_links_into(self.draft, self.index, path, before):
                self.warn(_IN_LINKED_HEADING, path)
        for sentence, paths in self._warnings.items():
            ids = sorted(self.id_of(moves.get(path, path)) for path in paths)
            yield sentence.replace("{}", listed(ids), 1)

    def markdown_of(self, path: str) -> str:
        """Returns the text of a note, or of a canvas's cards."""
        text = decode(self._read(path), self._encoding).text
        return "\n\n".join(card.value for card in text_card_strings(text)) if is_canvas(path) else text

    def _read(self, path: str) -> bytes:
        """Reads a file from the draft. If a file other than a note cannot be read, warns and returns no bytes."""
        if is_markdown(path):
            return self.draft.read(path) or b""
        if path in self.draft or self._can_read(path):
            with suppress(PkbError):
                return self.draft.read(path) or b""
        self.warn(UNREAD, path)
        return b""

    def _can_read(self, path: str) -> bool:
        most_bytes = self.index.config.limits.text_mb * 2**20
        return self.query_catalog(lambda catalog, source: catalog.is_small_and_local(source, path, most_bytes))


def query_catalog(index: Index, source: str, query: Callable[[RenameCandidates, str], T]) -> T:
    """Runs `query` for one source on a snapshot of the catalog."""

    def answer() -> T:
        with index.snapshot(fresh=False) as snapshot:
            return query(snapshot.rename_candidates, source)

    return index.with_recovery(answer)


def whole_word_pattern(*names: str) -> re.Pattern[str]:
    """Returns a pattern that matches any of the names as whole words, in any letter case."""
    return re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, names))})(?![\w-])", re.IGNORECASE)
