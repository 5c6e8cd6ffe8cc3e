"""Reads a PDF as pages of text, and says what was left out of it."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pkb.errors import InvalidInput
from pkb.formats.charsets import printable
from pkb.formats.documents.office_formats.symbol_font import has_unread_signs
from pkb.formats.documents.outline import listed
from pkb.formats.format import Extracted, RawFile, wrong_format_error
from pkb.notices import join_notices

if TYPE_CHECKING:
    from pkb.formats.documents.pdf.pages import Pages

_SIGNATURE = re.compile(rb"%PDF-\d\.\d")
# A picture's dictionary is never compressed, so it can be found in the bytes. Asking each page would take 20% longer.
_PICTURE = re.compile(rb"/Image\b")
_SIGNATURE_WITHIN_BYTES = 1024
_END_MARKER_WITHIN_BYTES = 4096


def has_signature(path: str, head: bytes) -> bool:
    is_named = path.lower().endswith(".pdf")
    return bool(_SIGNATURE.search(head, 0, _SIGNATURE_WITHIN_BYTES) if is_named else _SIGNATURE.match(head))


def has_objects(head: bytes) -> bool:
    """Whether the bytes are a real PDF, and not a text that only begins like one."""
    return head.startswith(b"%PDF") and b"endobj" in head


def read(file: RawFile) -> Extracted:
    from pkb.formats.documents.pdf.pages import read_pages

    data = file.data
    if not has_signature(file.path, data):
        raise wrong_format_error()
    pages = read_pages(data)
    if len(pages.damaged) == len(pages.texts):
        raise InvalidInput("Every page of the PDF is damaged. Save or download it again.")
    return Extracted(
        "\f".join(pages.texts),
        headings=(),
        pages=len(pages.texts),
        scanned=pages.scanned,
        has_unread_pictures=len(pages.scanned) < len(pages.texts) and bool(_PICTURE.search(data)),
        problem=join_notices(*_problems(data, pages)),
    )


def _problems(data: bytes, pages: "Pages") -> Iterator[str]:
    if pages.damaged:
        yield f"These pages are damaged and were left out: {listed(list(map(str, pages.damaged)))}."
    elif not (_has_end_marker(data) or _has_end_marker(data.rstrip(b"\0"))):
        yield "The PDF is cut off, so text may be missing. Save or download it again."
    elif not pages.scanned and not any(pages.texts):
        yield "The PDF holds no text: its pages are blank or drawings."
    if pages.is_dynamic_form:
        yield "It is a dynamic form (XFA), whose fields are not read. Print it to a PDF from Acrobat Reader."
    if pages.files:
        names = [printable(name) or "one without a name" for name in dict.fromkeys(pages.files)]
        yield f"The files inside the PDF were left out: {listed(names)}. Save them as files of their own."
    if unclear := [str(number) for number, text in enumerate(pages.texts, 1) if has_unread_signs(text)]:
        yield f"A sign beside a number cannot be read on these pages: {listed(unclear)}. `view_image` shows them."


def _has_end_marker(data: bytes) -> bool:
    return b"%%EOF" in data[-_END_MARKER_WITHIN_BYTES:]
