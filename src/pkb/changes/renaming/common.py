"""The steps that renaming a tag and renaming a property have in common."""

import re
from collections.abc import Callable

from pkb.changes.references.bases import NameChange, files_with_bases, rewrite_bases
from pkb.changes.references.rewriter import Rewriter
from pkb.errors import NotFound
from pkb.formats.note.note import Note, is_markdown
from pkb.index.catalog.mentions import Mentions
from pkb.sources.obsidian import settings_texts

_IN_BROKEN_FRONTMATTER = "The frontmatter of {} seems to have the old name, but is not valid YAML. Mend it first."
_IN_SETTINGS = "A search or a setting in {} may use the old name. pkb changes nothing there."


def notes_to_search(rewriter: Rewriter, having: Callable[[Mentions, str], list[str]]) -> list[str]:
    """Returns the notes that have the name according to `having`, and those that the catalog could not parse."""

    def query(mentions: Mentions, source: str) -> list[str]:
        return having(mentions, source) + mentions.notes_with_problems(source)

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
    for file, texts in settings_texts(rewriter.draft.store).items():
        if any(map(in_search.search, texts)):
            rewriter.warn(_IN_SETTINGS, file)


def not_found(rewriter: Rewriter, only: str | None, what: str) -> NotFound:
    lacking = f"{rewriter.id_of(only)!r} does not have" if only else "No note has"
    return NotFound(" ".join([f"{lacking} {what}.", *rewriter.warnings()]))
