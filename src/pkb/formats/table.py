"""Any document as Markdown. The content decides how it is read, because names are often wrong."""

import re
from dataclasses import dataclass, field

from pkb.errors import InvalidInput
from pkb.formats.charsets import printable
from pkb.formats.documents.tables import csv_to_markdown
from pkb.formats.html import decode_html, html_to_markdown
from pkb.formats.mail.message import read_mail

_PAGES = (".html", ".htm", ".xhtml")
_TABLES = (".csv", ".tsv", ".xls", ".xlsx")
_TEXTS = (".doc", ".rtf")
_PACKAGES = (
    *(".pdf", ".epub", ".odt", ".ods", ".odp", ".docx", ".docm"),
    *(".xlsm", ".xlsb", ".ppt", ".pps", ".pptx", ".pptm", ".ppsx"),
)
_OFFICE_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0", b"{\\rtf")
_PDF_SIGNATURE = re.compile(rb"%PDF-\d\.\d")
_MARKUP = re.compile(r"\s*<(!doctype html|!--|\?xml|html|head|body|meta|table|div|style)", re.I)
_CONTROLS = re.compile("[\0-\x08\x0e-\x1a]")
_BINARY = re.compile(rb"[\0-\x08\x0e-\x1a]")
_FOLDED_LINE = re.compile(r"\n[ \t]")
_CARD_ESCAPE = re.compile(r"\\([nN,;\\])")


@dataclass
class Extracted:
    text: str
    """Markdown. The pages of a PDF are joined by form feeds."""
    pages: int = 0
    scanned: list[int] = field(default_factory=list)
    """The pages, from 1, that are pictures and need OCR."""
    problem: str | None = None
    """Why a part of the file is missing from the text."""


def is_document(name: str) -> bool:
    return name.lower().endswith(_PAGES + _TABLES + _TEXTS + _PACKAGES)


def has_text(name: str, data: bytes) -> bool:
    """Whether an attachment is worth extracting. Senders name files carelessly, and attach text of any kind."""
    if is_document(name) or name.lower().endswith((".txt", ".md")) or _PDF_SIGNATURE.match(data):
        return True
    is_picture = name.lower().endswith((".svg", ".eps", ".ps"))
    return bool(data) and not is_picture and not _BINARY.search(data, 0, 4096)


def extract(name: str, data: bytes) -> Extracted:
    """Also decodes plain text of any name. Raises InvalidInput if nothing can be read."""
    name = name.lower()
    if not data:
        raise InvalidInput("The file is empty. If it is still being copied or synced, wait for that.")
    if data.startswith(_OFFICE_SIGNATURES):
        from pkb.formats.documents.office import office_to_markdown

        text, problem = office_to_markdown(data)
        return Extracted(printable(text).strip(), problem=problem)
    if _PDF_SIGNATURE.match(data) or (name.endswith(".pdf") and _PDF_SIGNATURE.search(data, 0, 1024)):
        return _extract_pdf(data)
    if name.endswith(".eml"):
        mail = read_mail(data)
        return Extracted(f"# {mail.subject}\n\nFrom: {mail.sender}\n\n{mail.text}".strip())
    return Extracted(_extract_text(name, data).strip())


def _extract_pdf(data: bytes) -> Extracted:
    from pkb.formats.documents.pdf import read_pages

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
    return Extracted("\f".join(pages.texts), len(pages.texts), pages.scanned, problem)


def _extract_text(name: str, data: bytes) -> str:
    decoded = decode_html(data)
    head, text = decoded[:4096], printable(decoded)
    if name.endswith(_PAGES) or (is_document(name) and _MARKUP.match(text)):
        return html_to_markdown(text, titled=True)
    if name.endswith(_PACKAGES) or len(_CONTROLS.findall(head)) > 2 + len(head) / 20:
        raise InvalidInput("The file is damaged, or is not what its name says. Open it and save it again.")
    if name.endswith(_TABLES):
        return csv_to_markdown(text)
    if name.endswith((".ics", ".vcf")):
        return _CARD_ESCAPE.sub(lambda found: "\n" if found[1] in "nN" else found[1], _FOLDED_LINE.sub("", text))
    return text
