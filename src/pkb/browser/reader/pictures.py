"""Provides pictures and the pages of PDFs as `data:` URLs."""

from pkb.browser.reader.data_urls import data_url, data_url_part
from pkb.browser.reader.originals import locate
from pkb.browser.results import Picture
from pkb.browser.snapshots import with_snapshot
from pkb.errors import InvalidInput
from pkb.formats.pictures.signatures import codec_of
from pkb.formats.table import is_picture
from pkb.formats.unsupported import suffix_of
from pkb.knowledge_base import KnowledgeBase
from pkb.reading.downloads import LocatedCopies, read_first_reachable
from pkb.sources.versions import content_version

_MOST_BYTES_AS_IT_IS = 5_000_000
_SHOWN_BY_BROWSERS = ("avif", "bmp", "gif", "jpeg", "png", "webp")


def picture(kb: KnowledgeBase, id: str, page: int | None, cursor: str | None, if_not_version: str | None) -> Picture:
    original = locate(kb, id)
    if not _can_be_seen(kb, original):
        raise InvalidInput(f"{id!r} is not a picture. Read it with `fetch`.")
    version = content_version(ascii((original.url, original.version)).encode())
    if version == if_not_version:
        return Picture(data_url="", version=version)
    part = data_url_part(lambda: _picture_url(kb, original, page), cursor, "picture", id, page, version)
    return Picture(**dict(part), version=version)


def _can_be_seen(kb: KnowledgeBase, original: LocatedCopies) -> bool:
    id, name = original.document.id, original.document.name
    item = with_snapshot(kb, lambda snapshot: snapshot.items.get(id))
    return is_picture(name) or suffix_of(name) in (".svg", ".pdf") or bool(item and item.format in ("image", "pdf"))


def _picture_url(kb: KnowledgeBase, original: LocatedCopies, page: int | None) -> str:
    """Returns a picture's `data:` URL.

    A file that browsers can show is sent unchanged, which keeps its sharpness, transparency and animation. Any other is
    converted.
    """
    document = original.document
    is_small = document.size_bytes <= _MOST_BYTES_AS_IT_IS
    if suffix_of(document.name) == ".svg":
        if not is_small:
            raise InvalidInput(f"{document.id!r} is over {_MOST_BYTES_AS_IT_IS / 1e6:g} MB. Save it to see it.")
        # An SVG that is shown as an image runs no script and loads nothing.
        return data_url("image/svg+xml", read_first_reachable(original.copies, b"".join))
    if is_small and page is None:
        data = read_first_reachable(original.copies, b"".join)
        codec = codec_of(data)
        kind = codec.name if codec else suffix_of(document.name).removeprefix(".").replace("jpg", "jpeg")
        if kind in _SHOWN_BY_BROWSERS:
            return data_url(f"image/{kind}", data)
    drawn = kb.view_image(document.id, page)
    return data_url(drawn.media_type, drawn.data)
