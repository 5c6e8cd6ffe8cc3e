"""Compares pkb's MIME parser with two libraries: `python bench/mime.py path/to/data`.

Each library takes the place of `parse_message`, and the rest of the reader stays. It needs `fast-mail-parser`.
"""

import argparse
import email
import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import fast_mail_parser
from archive import generated_mail

from pkb.formats.mail import body, message, mime
from pkb.formats.mail.headers import parameters

BASE64 = b"Content-Transfer-Encoding: base64\n\n"
FLAWED = {
    "a subject in raw KOI8-R": b"Subject: \xfe\xc1\xca\nContent-Type: text/plain; charset=koi8-r\n\nHello",
    "a character split between encoded words": b"Subject: =?utf-8?b?ww==?= =?utf-8?b?qQ==?=\n\nHello",
    "a header line that lost its indentation": b"Subject: Roof\nand gutter\nFrom: a@example.org\n\nHello",
    "a list's footer after base64": BASE64 + b"SGVsbG8=\n-- \nTo leave, write to us!\n",
    "an attachment that is cut off": b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nHello\n--b\n"
    + b"Content-Type: application/pdf\n"
    + BASE64
    + b"JVBERi0xL",
}


@dataclass(slots=True)
class LibraryPart(mime.MimePart):
    """Its `body` is decoded already. An attached message whose bytes are not kept is its one `inner` part."""

    inner: list = field(default_factory=list)
    is_cut_off = False

    def children(self):
        return self.inner if self.type.startswith("multipart/") else []

    def content(self):
        return self.inner[0] if self.inner and not self.body else self.body


def library_part(headers, media_type, content, inner):
    head = b"".join(value for values in headers.values() for value in values)
    return LibraryPart(
        headers, head, content or b"", media_type, parameters(headers.get("content-type", [b""])[0]), inner
    )


def from_standard(part):
    headers = {}
    for name, value in part.raw_items():
        unfolded = value.encode("ascii", "surrogateescape").translate(None, b"\r\n").strip()
        headers.setdefault(name.lower(), []).append(unfolded)
    media_type = part.get_content_type()
    if not part.is_multipart():
        return library_part(headers, media_type, part.get_payload(decode=True), [])
    if media_type.startswith("message/") and media_type != "message/rfc822":
        return library_part(headers, media_type, b"".join(map(bytes, part.get_payload())), [])
    return library_part(headers, media_type, b"", list(map(from_standard, part.get_payload())))


def from_fast(part):
    headers = {name.lower(): [value.encode() for value in values] for name, values in part.headers.items()}
    return library_part(headers, part.content_type, part.content, list(map(from_fast, part.children)))


def replacing(parse, convert):
    return lambda data: data if isinstance(data, LibraryPart) else convert(parse(data))


PARSERS = {
    "pkb": mime.parse_message,
    "email": replacing(email.message_from_bytes, from_standard),
    "fast-mail-parser": replacing(fast_mail_parser.parse_email_tree, from_fast),
}


def read_all(parser, messages):
    """What each message gives, or None where the parser refuses it, and the CPU time."""
    mails = []
    with patch.object(message, "parse_message", parser), patch.object(body, "parse_message", parser):
        start = time.process_time()
        for data in messages:
            try:
                mails.append(message.read_mail(data))
            except fast_mail_parser.ParseError:
                mails.append(None)
        return mails, time.process_time() - start


def differences(one, other):
    if other is None:
        return ["refused"]
    return [name for name, value in vars(one).items() if name != "problems" and value != getattr(other, name)]


def agrees(mail, entry):
    files = [name for name in entry["attachments"] if not name.endswith((".p7s", ".asc", ".html"))]
    subject = " ".join((entry["subject"] or "").split())
    return bool(mail and mail.subject == subject and "\ufffd" not in mail.text and len(mail.attachments) >= len(files))


def correctness(data):
    manifest = json.loads((data / "mail/mime-manifest.json").read_bytes())
    samples = [(data / "mail" / entry["file"]).read_bytes() for entry in manifest]
    files = sorted(path for path in (data / "mail").glob("*/**/*") if path.is_file())
    messages = {str(path.relative_to(data)): path.read_bytes() for path in files} | FLAWED
    ours, _ = read_all(PARSERS["pkb"], messages.values())
    for name, parser in PARSERS.items():
        right = sum(map(agrees, read_all(parser, samples)[0], manifest))
        print(f"{name}: {right} of {len(manifest)} samples agree with the manifest")
        for label, own, other in zip(messages, ours, read_all(parser, messages.values())[0], strict=True):
            if found := differences(own, other):
                print(f"  differs from pkb in {label}: {', '.join(found)}")


def speed(label, messages, turns):
    seconds = {name: [] for name in PARSERS}
    for _ in range(turns):
        for name, parser in PARSERS.items():
            seconds[name].append(read_all(parser, messages)[1])
    figures = (f"{name} {min(times) / len(messages) * 1e6:.0f}" for name, times in seconds.items())
    print(f"{label}, in µs of CPU time for each, the best of {turns} turns: {', '.join(figures)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--messages", type=int, default=5000)
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    correctness(options.data)
    samples = [path.read_bytes() for path in (options.data / "mail").glob("mime*/**/*.eml")]
    speed("MIME samples", samples * 10, options.turns)
    speed("Generated messages", list(generated_mail(options.data, options.messages)), options.turns)


if __name__ == "__main__":
    main()
