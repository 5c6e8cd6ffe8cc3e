"""Where the messages of an mbox of any size lie, found without holding the file in memory."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

from pkb.formats.mail.mbox import message_spans
from pkb.sources.versions import content_version

_BLOCK_BYTES = 8 << 20
_LEADING_BLANK_BYTES = 16


class Span(NamedTuple):
    checksum: str
    """A message keeps it when the file is compacted."""
    start: int
    length: int

    def read(self, file: BinaryIO) -> bytes | None:
        """None if something else lies there now."""
        file.seek(self.start)
        message = file.read(self.length)
        return message if checksum_of(message) == self.checksum else None


def checksum_of(message: bytes) -> str:
    return content_version(message.rstrip())


def current_spans(path: str, known: Iterable[Span] = ()) -> dict[str, Span]:
    """By checksum. A file that has only grown is read from its last known message on."""
    earlier = _without_gaps(known)
    with open(path, "rb") as file:
        has_grown = earlier and earlier[-1].read(file) and file.read(8).strip()
        spans = [*earlier[:-1], *_spans(file, earlier[-1].start)] if has_grown else _spans(file, 0)
        return {span.checksum: span for span in spans}


def _without_gaps(spans: Iterable[Span]) -> list[Span]:
    """An interrupted sync leaves gaps, and reading must go on from the first."""
    run: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if span.start > (run[-1].start + run[-1].length if run else _LEADING_BLANK_BYTES):
            break
        run.append(span)
    return run


def _spans(file: BinaryIO, offset: int) -> Iterator[Span]:
    file.seek(offset)
    data = b""
    while True:
        block = file.read(max(_BLOCK_BYTES, len(data)))
        data += block
        spans = list(message_spans(data))
        # The last message of a block may go on in the next.
        for start, end in spans[:-1] if block else spans:
            yield Span(checksum_of(data[start:end]), offset + start, end - start)
        if not block:
            return
        done = spans[-1][0] if spans else max(0, len(data) - 1024)
        data, offset = data[done:], offset + done
