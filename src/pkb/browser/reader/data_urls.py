"""Sends bytes as a `data:` URL, in parts that each fit one result."""

import threading
from base64 import b64encode
from collections.abc import Callable

from pkb.browser.results import DataUrl
from pkb.cursors import cursor_at, position_of

_PART_CHARS = 400_000
"""A result holds its data twice, and some clients refuse a result of over 1 MB."""
_MOST_KEPT_CHARS = 80_000_000

_unfinished: dict[tuple[object, ...], str] = {}
"""The URLs whose later parts are still to be sent. Otherwise each part would download or draw the file again."""
_lock = threading.Lock()


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"


def data_url_part(make: Callable[[], str], cursor: str | None, *key: object) -> DataUrl:
    """Returns the part at `cursor` of the URL that `make` builds.

    `key` identifies that URL, in the cache and in cursors. The caller must check access for every part.
    """
    start = position_of(cursor, *key)
    end = start + _PART_CHARS
    with _lock:
        kept = _unfinished.pop(key, None)
    address = kept if kept and cursor else make()
    if end >= len(address):
        return DataUrl(data_url=address[start:])
    _keep(key, address)
    return DataUrl(data_url=address[start:end], next_cursor=cursor_at(end, *key))


def _keep(key: tuple[object, ...], address: str) -> None:
    with _lock:
        _unfinished[key] = address
        while sum(map(len, _unfinished.values())) > _MOST_KEPT_CHARS:
            del _unfinished[next(iter(_unfinished))]
