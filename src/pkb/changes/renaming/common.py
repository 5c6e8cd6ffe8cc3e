"""The steps that renaming a tag and renaming a property have in common."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from pkb.changes.references.bases import NameChange, files_with_bases, rewrite_bases
from pkb.changes.references.rewriter import UNREAD, Rewriter
from pkb.errors import NotFound, PkbError
from pkb.formats.base.references import Reference
from pkb.formats.documents.canvas_source import is_canvas
from pkb.formats.note.note import Note, is_markdown
from pkb.index.catalog.rename_candidates import RenameCandidates
from pkb.sources.obsidian import texts_in_settings

_IN_BROKEN_FRONTMATTER = "The frontmatter of {} seems to have the old name, but is not valid YAML. Mend it first."
_IN_SETTINGS = "A search or a setting in {} may use the old name. pkb changes nothing there."


def notes_to_search(rewriter: Rewriter, having: Callable[[RenameCandidates, str], list[str]]) -> list[str]:
    """Returns the notes that have the name according to `having`, and those that the catalog has only in part."""

    def query(candidates: RenameCandidates, source: str) -> list[str]:
        return having(candidates, source) + candidates.notes_with_problems(source)

    return rewriter.files(query, is_markdown)


def rewrite_note(
    rewriter: Rewriter, path: str, renamed: Callable[[Note], Note], in_frontmatter: re.Pattern[str]
) -> None:
    """Stages `renamed(note)`. Warns if the frontmatter is invalid and `in_frontmatter` finds the old name in it."""

    def change(text: str) -> str:
        note = Note(path, text)
        if note.frontmatter.problem and in_frontmatter.search(note.frontmatter.source):
            rewriter.warn(_IN_BROKEN_FRONTMATTER, path)
        return renamed(note).text

    rewriter.rewrite(path, change)


def update_queries(
    rewriter: Rewriter, change: NameChange, in_query: re.Pattern[str], in_search: re.Pattern[str]
) -> None:
    """Rewrites bases. Warns about the old name in other queries, and in the searches in Obsidian's settings."""
    rewrite_bases(rewriter, change, files_with_bases(rewriter))
    rewriter.warn_about_queries(in_query)
    for file, texts in texts_in_settings(rewriter.draft.store).items():
        if any(map(in_search.search, texts)):
            rewriter.warn(_IN_SETTINGS, file)


@dataclass(frozen=True)
class NameUses:
    """Warns about each file that still uses a name, and rewrites none. It is also the `NameChange` for bases."""

    name: str
    """The words for the name, such as `the tag 'todo'`."""
    is_in_note: Callable[[Note], bool]
    is_in_base: Callable[[Reference], bool]

    def warn(
        self, rewriter: Rewriter, having: Callable[[RenameCandidates, str], list[str]], in_query: re.Pattern[str]
    ) -> None:
        canvases = rewriter.files(RenameCandidates.bases_and_canvases, is_canvas)
        # The undo is staged already, and a file that cannot be read must not stop it.
        for path in rewriter.files(having, is_markdown) + canvases:
            with _warn_on_error(rewriter, path):
                if self.is_in_note(Note("any.md", rewriter.markdown_of(path))):
                    rewriter.warn(self._sentence, path)
        for path in files_with_bases(rewriter):
            with _warn_on_error(rewriter, path):
                rewrite_bases(rewriter, self, [path])
        with suppress(PkbError):
            rewriter.warn_about_queries(in_query, f"Queries in {{}} may still use {self.name}.")

    def new_name(self, reference: Reference) -> str:
        return reference.name

    def warning(self, reference: Reference) -> str | None:
        return self._sentence if self.is_in_base(reference) else None

    @property
    def _sentence(self) -> str:
        return f"The undo leaves {{}} with {self.name}. Use `rename` if that should change too."


@contextmanager
def _warn_on_error(rewriter: Rewriter, path: str) -> Iterator[None]:
    try:
        yield
    except PkbError:
        rewriter.warn(UNREAD, path)


def not_found(rewriter: Rewriter, only_note: str | None, what: str) -> NotFound:
    lacking = f"{rewriter.id_of(only_note)!r} does not have" if only_note else "No note has"
    return NotFound(" ".join([f"{lacking} {what}.", *rewriter.warnings()]))
