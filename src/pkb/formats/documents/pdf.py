"""A PDF as its pages of text."""

import re

from pkb.errors import InvalidInput
from pkb.formats.format import Extracted, RawFile, misnamed

_SIGNATURE = re.compile(rb"%PDF-\d\.\d")


def has_signature(path: str, head: bytes) -> bool:
    is_named = path.lower().endswith(".pdf")
    return bool(_SIGNATURE.search(head, 0, 1024) if is_named else _SIGNATURE.match(head))


def read(file: RawFile) -> Extracted:
    from pkb.formats.documents.pdf_pages import read_pages

    data = file.data
    if not has_signature(file.path, data):
        raise misnamed()
    pages = read_pages(data)
    problem = None
    if len(pages.damaged) == len(pages.texts):
        raise InvalidInput("Every page of the PDF is damaged. Save or download it again.")
    if pages.damaged:
        problem = f"These pages are damaged and were left out: {', '.join(map(str, pages.damaged[:20]))}."
    elif b"%%EOF" not in data[-4096:] and b"%%EOF" not in data.rstrip(b"\0")[-4096:]:
        problem = "The PDF is cut off, so text may be missing. Save or download it again."
    elif not pages.scanned and not any(pages.texts):
        problem = "The PDF holds no text: its pages are blank or drawings."
    return Extracted(
        "\f".join(pages.texts), headings=(), pages=len(pages.texts), scanned=pages.scanned, problem=problem
    )
