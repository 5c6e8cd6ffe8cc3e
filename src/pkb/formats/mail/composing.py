"""Writes MIME, for the formats that store a message in another shape. The same input always gives the same bytes."""

import base64
import hashlib
import re
from urllib.parse import quote

_HEADER = re.compile(rb"^[!-9;-~]++[ \t]*+:.*(?:\n[ \t].*)*", re.M)
"""One header field, with its folded lines."""


def without_headers(head: bytes, *prefixes: str) -> bytes:
    """Returns the header fields whose names begin with none of the lower-case `prefixes`, and no blank line."""
    unwanted = tuple(prefix.encode() for prefix in prefixes)
    return b"".join(header + b"\n" for header in _HEADER.findall(head) if not header.lower().startswith(unwanted))


def in_base64(headers: bytes, data: bytes) -> bytes:
    """Returns a part with these headers, and `data` in base64."""
    return headers + b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(data)


def text_part(media_type: str, text: str) -> bytes:
    return in_base64(f"Content-Type: {media_type}; charset=utf-8\n".encode(), text.encode())


def file_part(media_type: str, name: str, data: bytes, content_id: str) -> bytes:
    filename = f"; filename*=utf-8''{quote(name, safe='')}" if name else ""
    headers = f"Content-Type: {media_type}\nContent-Disposition: attachment{filename}\n"
    if content_id:
        headers += f"Content-ID: <{''.join(content_id.split()).strip('<>')}>\n"
    return in_base64(headers.encode(), data)


def multipart(subtype: str, parts: list[bytes]) -> bytes:
    """Returns a multipart of the parts, or the part itself if there is only one."""
    if len(parts) == 1:
        return parts[0]
    # The boundary must occur in no part, and no part can hold the digest of them all.
    boundary = hashlib.sha256(b"".join(parts)).hexdigest()[:32].encode()
    head = b"Content-Type: multipart/%b; boundary=%b\n\n" % (subtype.encode(), boundary)
    return head + multipart_body(parts, boundary)


def multipart_body(parts: list[bytes], boundary: bytes) -> bytes:
    return b"".join(b"--%b\n%b\n" % (boundary, part) for part in parts) + b"--%b--\n" % boundary
