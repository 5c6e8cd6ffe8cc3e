"""Reads a saved web page as Markdown. Programs also export HTML under the suffixes of Word and Excel."""

import email
import re

from pkb.formats.binary import check_not_binary
from pkb.formats.charsets import decode_html, printable
from pkb.formats.format import Details, Extracted, RawFile
from pkb.formats.html import markdown_with_stand_ins
from pkb.formats.literals import converted
from pkb.formats.text import Decoded

_MARKUP = re.compile(r"\s*<(!doctype html|!--|\?xml|html|head|body|meta|table|div|style)", re.I)
_WEB_ARCHIVE = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*){0,20}?content-type:\s*multipart/related", re.I)
_PICTURE = re.compile(r"<img\s", re.I)
_LITTLE_TEXT = 100
_SIGNATURE_BYTES = 4096


def has_signature(path: str, head: bytes) -> bool:
    start = head[:_SIGNATURE_BYTES]
    return bool(_MARKUP.match(printable(decode_html(start).text)) or _WEB_ARCHIVE.match(start))


def read(file: RawFile) -> Extracted:
    html = _html(file)
    text, markup = converted(_markdown(html))
    is_pictures = len(text) < _LITTLE_TEXT and _PICTURE.search(html.text)
    problem = "It is mostly pictures, which are not read." if is_pictures else None
    return Extracted(text, problem=problem, details=Details(encoding=html.legacy_encoding), markup=markup)


def read_markdown(file: RawFile) -> str:
    """The Markdown of a page that is part of another document, still with the stand-ins of `formats.literals`."""
    return _markdown(_html(file))


def _markdown(html: Decoded) -> str:
    return markdown_with_stand_ins(html.text, titled=True).strip()


def _html(file: RawFile) -> Decoded:
    is_archive = _WEB_ARCHIVE.match(file.data[:_SIGNATURE_BYTES])
    html = Decoded(_from_web_archive(file.data)) if is_archive else decode_html(file.data, encoding=file.encoding)
    check_not_binary(html.text)
    return html


def _from_web_archive(data: bytes) -> str:
    """The HTML in an MHTML file, which stores a page and its pictures as the parts of a mail message."""
    pages = []
    for part in email.message_from_bytes(data).walk():
        if part.get_content_type() == "text/html" and isinstance(page := part.get_payload(decode=True), bytes):
            pages.append(decode_html(page, part.get_content_charset("")).text)
    return "\n".join(pages)
