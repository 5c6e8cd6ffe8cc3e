"""Reads Apple Mail's `.emlx`: a line with the message's length, the message, and a property list with its flags.

In `Messages/7.partial.emlx`, the larger parts are empty. Their content is in `Attachments/7/PART/NAME`, if Mail has
downloaded it, where PART is the number that IMAP gives the part. A bundle, such as a `.pages` document, is sent as a
zip file, and Mail unpacks it there into a folder.
"""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from email.utils import formatdate
from typing import NamedTuple

from pkb.formats.charsets import printable
from pkb.formats.format import Extracted, RawFile, wrong_format_error
from pkb.formats.mail import composing, message
from pkb.formats.mail.body import MAX_DEPTH
from pkb.formats.mail.flags import flags_of_bits
from pkb.formats.mail.mime import MimePart, parse_message
from pkb.formats.names import fold_name

_LENGTH = re.compile(rb"(\d{1,12}) *\r?\n")
_PARTIAL = re.compile(r"(?P<folder>(?:.*/)?)Messages/(?P<number>\d+)\.partial\.emlx")
_DETACHED = re.compile(r"(?P<folder>(?:.*/)?)Attachments/(?P<number>\d+)/\d[\d.]*/.+")
_PLIST_NUMBER = re.compile(rb"<key>(?P<key>[\w-]+)</key>\s*<(?:integer|real)>(?P<value>\d{1,20})")
_FLAG_BITS = {0x1: "seen", 0x10: "flagged", 0x4: "answered", 0x40: "draft", 0x2: "deleted"}
_CUT_OFF = "The file is cut off, so the end of the message is missing. Rebuild its mailbox in Mail."


class _Emlx(NamedTuple):
    eml: bytes
    numbers: dict[bytes, int]
    """The numbers in the property list, by their keys."""
    is_cut_off: bool


def has_signature(path: str, head: bytes) -> bool:
    length = _LENGTH.match(head)
    return length is not None and (path.lower().endswith(".emlx") or message.has_signature(path, head[length.end() :]))


def read(file: RawFile) -> Extracted | None:
    eml, numbers, is_cut_off = _parse(file)
    received = numbers.get(b"date-received", 0)
    return message.read(
        file._replace(data=eml),
        flags=flags_of_bits(numbers[b"flags"], _FLAG_BITS) if b"flags" in numbers else None,
        delivered=formatdate(received).encode() if 0 < received < 2**32 else b"",
        problems=[_CUT_OFF] if is_cut_off else [],
    )


def unwrap(file: RawFile) -> bytes:
    return _parse(file).eml


def detached_folder(path: str) -> str | None:
    """Returns the folder of a partial message's attachments."""
    found = _PARTIAL.fullmatch(path)
    return f"{found['folder']}Attachments/{found['number']}" if found else None


def owner_of(path: str) -> str | None:
    """Returns the path of the message to which a file below `Attachments` would belong."""
    found = _DETACHED.fullmatch(path)
    return f"{found['folder']}Messages/{found['number']}.partial.emlx" if found else None


def _parse(file: RawFile) -> _Emlx:
    if not (length := _LENGTH.match(file.data)):
        raise wrong_format_error()
    rest, size = file.data[length.end() :], int(length[1])
    # The property list is trusted before the length, which is wrong once another program has changed the line ends.
    is_only_message = len(rest) == size
    has_plist = not is_only_message and rest.rstrip().endswith(b"</plist>")
    plist_start = rest.rfind(b"<?xml") if has_plist else -1
    eml = rest[:plist_start] if plist_start >= 0 else rest[:size]
    numbers = {key: int(value) for key, value in _PLIST_NUMBER.findall(rest, len(eml))}
    if file.detached:
        eml = _with_detached_parts(parse_message(eml), (), _by_part(file.detached), is_message=True)
    return _Emlx(eml, numbers, is_cut_off=plist_start < 0 and len(rest) < size)


def _by_part(detached: Mapping[str, bytes]) -> dict[str, dict[str, bytes]]:
    """Groups the detached files by part number, and then by name."""
    files: dict[str, dict[str, bytes]] = defaultdict(dict)
    for path, data in detached.items():
        number, _, name = path.partition("/")
        if name.rpartition("/")[2] != ".DS_Store":
            files[number][name] = data
    return files


def _with_detached_parts(
    part: MimePart, part_number: tuple[int, ...], files: dict[str, dict[str, bytes]], *, is_message: bool
) -> bytes:
    """Returns the bytes of a part with the detached content put back. `part_number` is IMAP's: (2, 1) is `2.1`."""
    if len(part_number) >= MAX_DEPTH or not (part.is_detached or b"x-apple-content-length" in part.body.lower()):
        return part.head + part.body
    if children := part.children():
        parts = [
            _with_detached_parts(child, (*part_number, number), files, is_message=False)
            for number, child in enumerate(children, 1)
        ]
        return part.head + composing.multipart_body(parts, part.boundary)
    if is_message:  # In IMAP, the body of a message that is no multipart is its part 1.
        part_number = (*part_number, 1)
    if part.type == "message/rfc822" and not part.is_detached:
        return part.head + _with_detached_parts(parse_message(part.body), part_number, files, is_message=True)
    data = _file_of(part, files.get(".".join(map(str, part_number)), {}))
    if data is None or not part.is_detached:
        return part.head + part.body
    headers = composing.without_headers(part.head, "content-transfer-encoding", "x-apple-content-length")
    return headers + b"\n" + data if part.type == "message/rfc822" else composing.in_base64(headers, data)


def _file_of(part: MimePart, files: dict[str, bytes]) -> bytes | None:
    """Picks a part's content from the files in its folder.

    A single file is taken whatever its name: Mail makes one up if the part has none, or one that the disk cannot hold.
    """
    if any("/" in name for name in files):
        return _zipped(files)
    if len(files) == 1:
        return next(iter(files.values()))
    return next((data for name, data in files.items() if fold_name(name) == fold_name(part.filename)), None)


def _zipped(files: dict[str, bytes]) -> bytes:
    """Returns a zip file without timestamps, so that the same files always give the same bytes."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, data in sorted(files.items()):
            writer.writestr(zipfile.ZipInfo(printable(name)), data)
    return archive.getvalue()
