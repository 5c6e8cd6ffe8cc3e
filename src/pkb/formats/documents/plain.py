"""Documents that are text already: CSV, and what is attached to mail."""

import re

from pkb.formats.charsets import printable
from pkb.formats.documents.tables import csv_to_markdown
from pkb.formats.format import Extracted, RawFile, misnamed
from pkb.formats.html import decode_html
from pkb.formats.mail.message import read_mail

_CONTROLS = re.compile("[\0-\x08\x0e-\x1a]")
_FOLDED_LINE = re.compile(r"\n[ \t]")
_CARD_ESCAPE = re.compile(r"\\([nN,;\\])")


def read(file: RawFile) -> Extracted:
    if file.path.lower().endswith(".eml"):
        mail = read_mail(file.data)
        return Extracted(f"# {mail.subject}\n\nFrom: {mail.sender}\n\n{mail.text}".strip())
    text = _decoded(file.data)
    if file.path.lower().endswith((".ics", ".vcf")):
        text = _CARD_ESCAPE.sub(lambda found: "\n" if found[1] in "nN" else found[1], _FOLDED_LINE.sub("", text))
    return Extracted(text.strip())


def read_table(file: RawFile) -> Extracted:
    return Extracted(csv_to_markdown(_decoded(file.data)).strip())


def _decoded(data: bytes) -> str:
    text = decode_html(data)
    head = text[:4096]
    if len(_CONTROLS.findall(head)) > 2 + len(head) / 20:
        raise misnamed()
    return printable(text)
