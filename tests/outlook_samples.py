"""Makers of Outlook's files. Properties are given as a dict from their tags to their values."""

import struct
from datetime import UTC, datetime

import compressed_rtf

from pkb.formats.mail.outlook.mapi import Tag

FREE, END = 0xFFFFFFFF, 0xFFFFFFFE


class Ansi(bytes):
    """Text in a code page."""


def rtf_body(rtf):
    return {Tag.COMPRESSED_RTF: compressed_rtf.compress(rtf, compressed=True)}


def message_storage(properties, recipients=(), attachments=(), header_bytes=24):
    """As the `ATTACHMENT_DATA` of an attachment, it is an attached message."""
    storage = _storage(properties, header_bytes)
    for kind, rows in (("recip", recipients), ("attach", attachments)):
        storage |= {f"__{kind}_version1.0_#{n:08X}": _storage(row, 8) for n, row in enumerate(rows)}
    return storage


def make_msg(properties, recipients=(), attachments=()):
    return compound_file(message_storage(properties, recipients, attachments, 32))


def make_tnef(properties, attachments=(), code_page=1252):
    """An attachment's data goes into the old attribute, unless it is a `winmail.dat` itself or an OLE object."""
    attributes = [(1, 0x00069007, struct.pack("<II", code_page, 0)), (1, 0x00069003, _tnef_properties(properties))]
    for attachment in map(dict, attachments):
        attributes.append((2, 0x00069002, bytes(14)))
        if not attachment[Tag.ATTACHMENT_DATA].startswith((b"\x78\x9f\x3e\x22", b"\xd0\xcf\x11\xe0")):
            attributes.append((2, 0x0006800F, attachment.pop(Tag.ATTACHMENT_DATA)))
        attributes.append((2, 0x00069005, _tnef_properties(attachment)))
    return b"\x78\x9f\x3e\x22\1\0" + b"".join(
        struct.pack("<BII", level, id, len(data)) + data + struct.pack("<H", sum(data) % 2**16)
        for level, id, data in attributes
    )


def package(label, path, data, kind=3):
    """The storage of an OLE object that holds a file. Of the kind 1, it is a link."""
    body = b"\2\0%b\0C:\\SHELL32.DLL\0" % label + struct.pack("<HHI", 0, kind, len(path) + 1)
    body += path + b"\0" + struct.pack("<I", len(data)) + data
    return {"\1Ole10Native": struct.pack("<I", len(body)) + body}


def compound_file(root):
    """From nested dicts of names and bytes. Every stream must be under 4,096 bytes."""
    entries, small, small_chains = [], bytearray(), []

    def add(name, content, kind):
        entry = {"name": name, "kind": kind, "next": FREE, "child": FREE, "start": END, "size": 0}
        entries.append(entry)
        if isinstance(content, dict):
            for child_name, child in content.items():
                number = len(entries)
                add(child_name, child, 1 if isinstance(child, dict) else 2)
                entries[number]["next"], entry["child"] = entry["child"], number
        elif content:
            assert len(content) < 4096
            entry |= {"start": _chain(small_chains, len(content), 64), "size": len(content)}
            small.extend(_padded(content, 64))

    add("Root Entry", root, 5)
    chains = [0xFFFFFFFD]
    small_table = _padded(struct.pack(f"<{len(small_chains)}I", *small_chains), 512, b"\xff")
    directory_start = _chain(chains, 128 * len(entries), 512)
    table_start = _chain(chains, len(small_table), 512)
    entries[0] |= {"start": _chain(chains, len(small), 512), "size": len(small)}
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H6x", 0x3E, 3, 0xFFFE, 9, 6)
    header += struct.pack("<10I", 0, 1, directory_start, 0, 4096, table_start, len(small_table) // 512, END, 0, 0)
    return b"".join(
        [
            _padded(header, 512, b"\xff"),
            _padded(struct.pack(f"<{len(chains)}I", *chains), 512, b"\xff"),
            _padded(b"".join(_directory_entry(**entry) for entry in entries), 512),
            small_table,
            _padded(small, 512),
        ]
    )


def _directory_entry(name, kind, next, child, start, size):
    name = f"{name}\0".encode("utf-16-le")
    return struct.pack("<64sHBB3I36xIQ", name, len(name), kind, 1, FREE, next, child, start, size)


def _chain(table, size, sector):
    start = len(table)
    table += [*range(start + 1, start - size // -sector), END]
    return start


def _padded(data, size, filler=b"\0"):
    return bytes(data) + filler * (-len(data) % size)


def _typed(value):
    if isinstance(value, datetime):
        return 0x40, struct.pack("<Q", int((value - datetime(1601, 1, 1, tzinfo=UTC)).total_seconds()) * 10**7)
    if isinstance(value, int):
        return 0x03, struct.pack("<I", value)
    if isinstance(value, str):
        return 0x1F, f"{value}\0".encode("utf-16-le")
    if isinstance(value, Ansi):
        return 0x1E, value + b"\0"
    return 0x0D if isinstance(value, dict) else 0x102, value


def _storage(properties, header_bytes):
    storage, table = {}, bytes(header_bytes)
    for tag, value in properties.items():
        kind, data = _typed(value)
        if kind in (0x03, 0x40):
            table += struct.pack("<HH4x8s", kind, tag, data)
        else:
            storage[f"__substg1.0_{tag:04X}{kind:04X}"] = data
    return storage | {"__properties_version1.0": table}


def _tnef_properties(properties):
    # Outlook always writes some that go by a name or a number of their own, and some with several values.
    named = struct.pack("<HH16xII", 0x1003, 0x8001, 1, 6) + _padded("ab\0".encode("utf-16-le"), 4)
    numbered = struct.pack("<HH16xIII", 0x000B, 0x8002, 0, 0x8514, 1)
    pieces = [named + struct.pack("<3I", 2, 7, 8), numbered]
    for tag, value in properties.items():
        kind, data = _typed(value)
        if tag == Tag.ATTACHMENT_DATA:
            kind, data = 0x0D, bytes(16) + data
        length = b"" if kind in (0x03, 0x40) else struct.pack("<II", 1, len(data))
        pieces.append(struct.pack("<HH", kind, tag) + length + _padded(data, 4))
    return struct.pack("<I", len(pieces)) + b"".join(pieces)
