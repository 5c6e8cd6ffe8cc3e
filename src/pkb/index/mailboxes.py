"""The messages of an mbox of any size, found without holding the file in memory."""

from collections.abc import Iterator, Mapping
from typing import BinaryIO

from pkb.formats.mbox import message_spans
from pkb.sources.base import content_version

Spans = dict[str, tuple[int, int]]
"""Start and length of each message, by a checksum that it keeps when the file is compacted."""
_BLOCK_BYTES = 8 << 20


def current_spans(path: str, known: Mapping[str, tuple[int, int]]) -> Spans:
    """A file that has only grown is read from its last known message on."""
    with open(path, "rb") as file:
        if known:
            last = max(known, key=known.__getitem__)
            start, length = known[last]
            file.seek(start)
            if _checksum(file.read(length)) == last and file.read(8).strip():
                earlier = {checksum: span for checksum, span in known.items() if checksum != last}
                return earlier | dict(_spans(file, start))
        return dict(_spans(file, 0))


def _spans(file: BinaryIO, offset: int) -> Iterator[tuple[str, tuple[int, int]]]:
    file.seek(offset)
    data = b""
    while True:
        block = file.read(max(_BLOCK_BYTES, len(data)))
        data += block
        spans = list(message_spans(data))
        # The last message of a block may go on in the next.
        for start, end in spans[:-1] if block else spans:
            yield _checksum(data[start:end]), (offset + start, end - start)
        if not block:
            return
        done = spans[-1][0] if spans else 0
        data, offset = data[done:], offset + done


def _checksum(message: bytes) -> str:
    return content_version(message.rstrip())
