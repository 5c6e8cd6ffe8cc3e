"""Renaming a heading, and the links and embeds that lead to it."""

from pkb.changes.draft import Draft
from pkb.changes.rewritten import Rewritten
from pkb.index.index import Index


def rename_heading(draft: Draft, index: Index, path: str, old: str, new: str) -> Rewritten:
    raise NotImplementedError
