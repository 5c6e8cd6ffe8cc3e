"""A saved web page. Programs also export HTML under the suffixes of Word and Excel."""

import re

from pkb.formats.charsets import printable
from pkb.formats.format import Extracted, RawFile
from pkb.formats.html import decode_html, html_to_markdown

_MARKUP = re.compile(r"\s*<(!doctype html|!--|\?xml|html|head|body|meta|table|div|style)", re.I)


def has_signature(path: str, head: bytes) -> bool:
    return bool(_MARKUP.match(printable(decode_html(head[:4096]))))


def read(file: RawFile) -> Extracted:
    return Extracted(html_to_markdown(printable(decode_html(file.data)), titled=True).strip())
