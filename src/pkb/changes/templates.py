"""Filling in a vault's own templates."""

from pkb.changes.draft import Draft


def from_template(draft: Draft, template: str, path: str, body: str) -> tuple[bytes, str | None]:
    """The new note at `path`, and a notice."""
    raise NotImplementedError
