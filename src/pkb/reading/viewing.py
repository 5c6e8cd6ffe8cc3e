"""The operation `view_image`, which gives a picture or a page of a PDF in a form that a model can look at."""

from pkb.errors import InvalidInput
from pkb.formats.pictures.viewing import encode_page
from pkb.index.index import Index
from pkb.model import Image
from pkb.reading.downloads import locate_copies, read_first_reachable


def view_image(index: Index, name: str, page: int | None) -> Image:
    located = locate_copies(index, name)
    document = located.document
    most_mb = index.config.limits.document_mb
    if document.size_bytes > most_mb * 2**20:
        raise InvalidInput(f"{document.id!r} is larger than {most_mb:g} MB. Raise `limits.document_mb` to see it.")
    page = 1 if page is None else page
    try:
        shown = index.in_worker(encode_page, read_first_reachable(located.copies, b"".join), page)
    except InvalidInput as error:
        raise InvalidInput(f"{document.id!r} cannot be shown. {error}") from None
    return Image(id=document.id, page=page, **shown._asdict())
