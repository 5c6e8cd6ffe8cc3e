"""Cursors for paging: a position, and a checksum of `about`, the values that decide what is paged.

So a cursor that is passed with other arguments is refused, and gives no page of something else.
"""

import re
import zlib
from collections.abc import Sequence

from pkb.errors import InvalidInput


def cursor_at(position: int, *about: object) -> str:
    return f"{position}-{_checksum(about)}"


def position_of(cursor: str | None, *about: object) -> int:
    if not cursor:
        return 0
    match = re.fullmatch(r"([0-9]{1,12})-(\w+)", cursor)
    if not match or match[2] != _checksum(about):
        raise InvalidInput(
            "The cursor belongs to other arguments, or to a text that has changed since. Start again without it."
        )
    return int(match[1])


def cursor_at_positions(positions: Sequence[int], *about: object) -> str:
    """A cursor for a position that takes several numbers. The checksum covers all but the last."""
    earlier = [str(position) for position in positions[:-1]]
    return ".".join([*earlier, cursor_at(positions[-1], *earlier, *about)])


def positions_of(cursor: str | None, *about: object) -> list[int]:
    if not cursor:
        return []
    *earlier, last = cursor.split(".")
    position = position_of(last or cursor, *earlier, *about)  # An empty `last` must fail, and not count as no cursor.
    return [*map(int, earlier), position]


def _checksum(about: tuple[object, ...]) -> str:
    return f"{zlib.crc32(ascii(about).encode()):08x}"
