"""Gives each attachment a file name that is safe, has a suffix, and is unique within its message."""

import mimetypes
import re
from functools import cache

from pkb.formats.format import AttachedFile
from pkb.formats.mail.mime import MimePart

_SUFFIXES = {
    "message/rfc822": ".eml",
    "text/calendar": ".ics",
    "text/vcard": ".vcf",
    "text/x-vcard": ".vcf",
    "text/rtf": ".rtf",
    "application/rtf": ".rtf",
    "application/epub+zip": ".epub",
    "application/vnd.oasis.opendocument.text": ".odt",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
}
_UNSAFE_IN_NAME = re.compile(r"[/\\\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
"""Path separators, control characters, and the characters that change the direction of text."""


def attached_file(part: MimePart, name: str) -> AttachedFile:
    data = part.content()
    name = _UNSAFE_IN_NAME.sub("_", name).strip(". ")
    if "." in name:
        return AttachedFile(name, data)
    suffix = ".pdf" if data.startswith(b"%PDF-") else _suffix(part.type)
    if name:
        return AttachedFile(name + (suffix or ""), data)
    return AttachedFile("attachment" + (suffix or ".bin"), data)


def _suffix(media_type: str) -> str | None:
    if media_type == "application/octet-stream":
        return None
    return _SUFFIXES.get(media_type) or _builtin_types().guess_extension(media_type, strict=False)


@cache
def _builtin_types() -> mimetypes.MimeTypes:
    """Returns Python's own table of types. The system's is left out, so that a name is the same on every machine."""
    return mimetypes.MimeTypes()


def with_unique_names(attachments: list[AttachedFile]) -> list[AttachedFile]:
    """Numbers the names that repeat, in any letter case: `scan.pdf`, `scan (2).pdf`."""
    copies: dict[str, int] = {}
    renamed = []
    for name, data in attachments:
        key = name.casefold()
        stem, dot, suffix = name.rpartition(".") if "." in key else (name, "", "")
        while name.casefold() in copies:
            copies[key] += 1
            name = f"{stem} ({copies[key]}){dot}{suffix}"
        copies[name.casefold()] = 1
        renamed.append(AttachedFile(name, data))
    return renamed
