"""Renaming a tag."""

from pkb.changes.draft import Draft
from pkb.changes.rewritten import Rewritten
from pkb.index.index import Index


def rename_tag(draft: Draft, index: Index, only: str | None, old: str, new: str) -> Rewritten:
    """In the whole source, or in `only` that note. Raises `NotFound` where nothing has it."""
    raise NotImplementedError


def has_tag(index: Index, source: str, name: str) -> bool:
    """Whether the catalog knows of a note in that source which has it."""
    raise NotImplementedError
