"""Copying a document, an attachment or a picture into a vault."""

from typing import NamedTuple

from pkb.changes.draft import Draft
from pkb.index.index import Index


class Original(NamedTuple):
    id: str
    name: str
    data: bytes


class Attachment(NamedTuple):
    path: str
    link: str
    notice: str | None = None


def attach(draft: Draft, index: Index, original: Original, place: str | None) -> Attachment:
    raise NotImplementedError
