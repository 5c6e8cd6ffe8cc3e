"""Bytes as a `data:` address, in parts that each fit one result."""

import threading
from base64 import b64encode
from collections.abc import Callable

from pkb.browser.results import DataUrl
from pkb.cursors import cursor_at, position_of

_PART_CHARS = 400_000
"""A result holds it twice, and some clients refuse one of over 1 MB."""
_MOST_KEPT_CHARS = 80_000_000

_unfinished: dict[tuple[object, ...], str] = {}
"""Else each part would download the file again, or draw it."""
_lock = threading.Lock()


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"


def part_of(make: Callable[[], str], cursor: str | None, *about: object) -> DataUrl:
    """`about` tells what `make` gives from all else. The caller checks the rights, for each part."""
    start = position_of(cursor, *about)
    end = start + _PART_CHARS
    with _lock:
        kept = _unfinished.pop(about, None)
    address = kept if kept and cursor else make()
    if end >= len(address):
        return DataUrl(data_url=address[start:])
    _keep(about, address)
    return DataUrl(data_url=address[start:end], next_cursor=cursor_at(end, *about))


def _keep(about: tuple[object, ...], address: str) -> None:
    with _lock:
        _unfinished[about] = address
        while sum(map(len, _unfinished.values())) > _MOST_KEPT_CHARS:
            del _unfinished[next(iter(_unfinished))]
