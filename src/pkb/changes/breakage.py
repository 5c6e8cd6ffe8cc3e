"""The links that a write, an edit or a deletion has broken."""

from pkb.changes.draft import Draft
from pkb.index.index import Index


def breakage_notice(draft: Draft, index: Index, path: str, before: bytes | None) -> str | None:
    """Once `draft` holds the change to `path`, which held `before`."""
    return None
