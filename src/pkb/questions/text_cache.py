"""Keeps texts in a worker from one `grep` to the next, since reading them takes longer than matching."""

from functools import lru_cache

from pkb.index.catalog import Catalog
from pkb.index.catalog.changes import LogPosition
from pkb.index.catalog.signatures import Signatures
from pkb.index.catalog.texts import StoredText
from pkb.questions.prefilters import RequiredStrings

_MOST_KEPT_BYTES = 256 << 20


class TextCache:
    def __init__(self) -> None:
        self._signatures: list[Signatures] | None = None
        self._texts: dict[int, tuple[bytes, bool]] = {}
        """Each text with whether it has pages. It is in UTF-8, since one curly quote doubles the size of a `str`."""
        self._room = _MOST_KEPT_BYTES

    def contents_with(self, catalog: Catalog, required: RequiredStrings) -> list[int]:
        """Returns the numbers of the contents whose signatures allow the required strings."""
        if self._signatures is None:
            self._signatures = catalog.texts.signatures()
        return [number for group in self._signatures for number in group.contents[required.may_be_in(group)].tolist()]

    def text(self, catalog: Catalog, content: int) -> StoredText:
        if content in self._texts:
            data, has_pages = self._texts[content]
            return StoredText(data.decode(), has_pages)
        found = catalog.texts.text(content)
        if self._room > 0:
            data = found.text.encode()
            self._texts[content] = data, found.has_pages
            self._room -= len(data)
        return found


@lru_cache(maxsize=1)
def text_cache_at(position: LogPosition) -> TextCache:
    """Returns the same cache for as long as the catalog does not change."""
    return TextCache()
