"""Reads a picture as pages without text, and lists the pages that are worth sending to OCR."""

from pkb.errors import InvalidInput
from pkb.formats.format import Extracted, RawFile
from pkb.formats.pictures.signatures import codec_of

SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".tif", ".tiff", ".gif", ".bmp", ".avif", ".heic", ".heif")


def has_signature(path: str, head: bytes) -> bool:
    return codec_of(head) is not None


def read(file: RawFile) -> Extracted:
    from pkb.formats.pictures.decoding import PictureFile
    from pkb.formats.pictures.text_detection import ENOUGH_PIXELS, may_hold_text

    picture = PictureFile(file.data)
    scanned, unread = [], {}
    for number in range(1, picture.pages + 1):
        try:
            if any(map(may_hold_text, picture.strips(number, ENOUGH_PIXELS))):
                scanned.append(number)
        except InvalidInput as error:
            unread[number] = error
    if len(unread) == picture.pages:
        raise unread[1]
    problem = None
    if unread:
        first = min(unread)
        problem = f"{len(unread)} of its pages could not be read, the first being page {first}. {unread[first]}"
    elif picture.is_animated:
        problem = "The picture has several frames, and only one was read."
    return Extracted(
        "\f" * (picture.pages - 1),
        date=picture.date,
        headings=(),
        pages=picture.pages if picture.pages > 1 else 0,
        scanned=scanned,
        problem=problem,
    )
