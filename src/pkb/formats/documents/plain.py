"""Reads any text file as it is: code, logs, data, and text that is attached to mail."""

import json
import re

from pkb.errors import InvalidInput
from pkb.formats.binary import check_not_binary
from pkb.formats.charsets import printable
from pkb.formats.format import Details, Extracted, RawFile
from pkb.formats.literals import MarkedUpText, converted, join_paragraphs, literal
from pkb.formats.mail.message import read_mail
from pkb.formats.note.note import is_markdown
from pkb.formats.text import decode
from pkb.formats.unsupported import suffix_of

_JSON = (".json", ".jsonl", ".ndjson", ".geojson", ".ipynb", ".excalidraw")
_ESCAPED_LETTERS = re.compile(r"\\\\|((?:\\u(?!00[0-9])[0-9a-fA-F]{4})++)")
_KEY_WITHIN_CHARACTERS = 4096
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:\s|\\n){1,4}(?:[\w+/]{40}|[\w-]+: )")
_MINIFIED_LINE_BYTES = 2000
_MINIFIED_DIVISOR = 10


def read(file: RawFile) -> Extracted:
    if file.path.lower().endswith(".eml"):  # A message that is attached to another is read as one document.
        mail = read_mail(file.data)
        head = converted(f"# {literal(mail.subject)}"), MarkedUpText(f"From: {mail.sender}")
        text, markup = join_paragraphs([*head, MarkedUpText(mail.text, mail.markup)])
        return Extracted(text, markup=markup)
    decoded = decode(file.data, file.encoding)
    check_not_binary(decoded.text)
    if _PRIVATE_KEY.search(decoded.text, 0, _KEY_WITHIN_CHARACTERS):
        raise InvalidInput("It holds a private key, which is kept from assistants. `exclude` hides its name too.")
    text = _unescape_letters(decoded.text) if suffix_of(file.path) in _JSON else decoded.text
    headings = None if is_markdown(file.path) else ()
    return Extracted(printable(text).rstrip(), headings=headings, details=Details(encoding=decoded.legacy_encoding))


def start_worth_reading(data: bytes, most_bytes: int) -> bytes:
    """The first `most_bytes` of a file, cut after a whole line if possible.

    Minified code and data, which nobody reads, get a tenth as much.
    """
    if data.count(b"\n") < len(data) / _MINIFIED_LINE_BYTES:
        most_bytes //= _MINIFIED_DIVISOR
    if len(data) <= most_bytes:
        return data
    start = data[:most_bytes]
    if b"\0" in start:  # UTF-16 or UTF-32, which must be cut between units.
        return start[: len(start) // 4 * 4]
    # A cut at one of these ASCII signs never falls inside a character.
    ends = (start.rfind(sign, most_bytes // 2) for sign in (b"\n", b" ", b",", b'"'))
    return start[: next((end for end in ends if end > 0), most_bytes)]


def _unescape_letters(text: str) -> str:
    """The same JSON, with letters in place of their escapes."""
    return _ESCAPED_LETTERS.sub(lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text)
