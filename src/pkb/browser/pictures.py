"""Pictures, as data that the page can show."""

from base64 import b64encode
from pathlib import PurePosixPath

from pkb.browser.results import Picture
from pkb.cursors import cursor_at, position_of
from pkb.errors import InvalidInput
from pkb.knowledge_base import KnowledgeBase
from pkb.sources.versions import content_version

_MOST_PICTURE_BYTES = 5_000_000
_PICTURE_PART_CHARS = 400_000
"""A result holds it twice, and some clients refuse one of over 1 MB."""
# An SVG that is shown as an image runs no script and loads nothing.
_PICTURE_TYPES = {kind: kind for kind in ("avif", "bmp", "gif", "jpeg", "png", "webp")} | {
    "jpg": "jpeg",
    "svg": "svg+xml",
}


def picture(kb: KnowledgeBase, id: str, cursor: str | None) -> Picture:
    if not (kind := _PICTURE_TYPES.get(PurePosixPath(id).suffix[1:].lower())):
        raise InvalidInput(f"{id!r} is not a picture. Read it with `fetch`.")
    data = kb.file_bytes(id, _MOST_PICTURE_BYTES)
    address, version = f"data:image/{kind};base64,{b64encode(data).decode()}", content_version(data)
    start = position_of(cursor, version)
    end = start + _PICTURE_PART_CHARS
    return Picture(data_url=address[start:end], next_cursor=cursor_at(end, version) if end < len(address) else None)
