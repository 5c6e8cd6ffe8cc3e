"""Office, OpenDocument, EPUB and RTF files as Markdown."""

import io
import re
import zipfile
import zlib
from xml.etree import ElementTree

from pkb.errors import InvalidInput
from pkb.formats.charsets import printable
from pkb.formats.format import Extracted, RawFile, misnamed

SUFFIXES = (
    *(".docx", ".docm", ".odt", ".epub"),
    *(".xlsm", ".xlsb", ".ods"),
    *(".ppt", ".pps", ".pptx", ".pptm", ".ppsx", ".odp"),
)
_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0", b"{\\rtf")
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_COMMENTS = "word/comments.xml"
_MAX_COMMENT_BYTES = 64 * 2**20
_ANCHOR = re.compile(r'<a id="[^"]*"></a>\n*')
_EMPTY_ROW = re.compile(r"\n(?<=\|\n)(?:\|  )+\|(?=\n|$)")


def has_signature(path: str, head: bytes) -> bool:
    return head.startswith(_SIGNATURES)


def read(file: RawFile) -> Extracted:
    import anydoc

    if not has_signature(file.path, file.data):
        raise misnamed()
    try:
        text = anydoc.to_markdown_bytes(file.data, ocr="reject")
    except anydoc.EncryptedError:
        raise InvalidInput("The file is protected by a password or DRM. Save a copy without it.") from None
    except anydoc.ResourceLimitError as error:
        raise InvalidInput(f"The file expands past a safety limit ({error.limit}). Split it up.") from None
    except anydoc.ConvertError:
        raise InvalidInput("The file is damaged, cut off or of an unknown format. Open it and save it again.") from None
    text = _EMPTY_ROW.sub("", _ANCHOR.sub("", text))
    problem = None
    try:
        text += _word_comments(file.data)
    except (zipfile.BadZipFile, zlib.error, ElementTree.ParseError):
        problem = "The comments are damaged and were left out."
    return Extracted(printable(text).strip(), problem=problem)


def _word_comments(data: bytes) -> str:
    """anydoc leaves them out."""
    if not data.startswith(b"PK") or _COMMENTS.encode() not in data:
        return ""
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        if _COMMENTS not in package.namelist():
            return ""
        comments = ElementTree.fromstring(package.open(_COMMENTS).read(_MAX_COMMENT_BYTES))
    lines = []
    for comment in comments:
        paragraphs = ("".join(t.text or "" for t in p.iter(f"{_WORD}t")) for p in comment.iter(f"{_WORD}p"))
        author = comment.get(f"{_WORD}author")
        lines.append(f"- {f'{author}: ' if author else ''}{' '.join(paragraphs)}\n")
    return "\n## Comments\n\n" + "".join(lines) if lines else ""
