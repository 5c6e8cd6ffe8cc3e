"""Where the items of a container of any size lie, found without holding the file in memory."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

from pkb.formats.table import container_called
from pkb.held_files import open_shared
from pkb.index.catalog.records import Span
from pkb.sources.versions import content_version

_BLOCK_BYTES = 8 << 20
_LEADING_BLANK_BYTES = 16


def read_span(file: BinaryIO, span: Span) -> bytes | None:
    """None if something else lies there now."""
    file.seek(span.start)
    data = file.read(span.length)
    return data if checksum_of(data) == span.checksum else None


def checksum_of(data: bytes) -> str:
    return content_version(data.rstrip())


def spans_from(path: str, container: str, last_known: Span | None) -> tuple[bool, list[Span]]:
    """Whether the file has only grown, and its spans: then from `last_known` on, and else all."""
    with open_shared(path) as file:
        has_grown = bool(last_known and read_span(file, last_known) and file.read(8).strip())
        start = last_known.start if last_known and has_grown else 0
        return has_grown, list(_spans(file, container, start))


def without_gaps(spans: Iterable[Span]) -> list[Span]:
    """An interrupted sync leaves gaps, and reading must go on from the first."""
    run: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if span.start > (run[-1].start + run[-1].length if run else _LEADING_BLANK_BYTES):
            break
        run.append(span)
    return run


def _spans(file: BinaryIO, container: str, offset: int) -> Iterator[Span]:
    split = container_called(container).split
    assert split
    file.seek(offset)
    data = b""
    while True:
        block = file.read(max(_BLOCK_BYTES, len(data)))
        data += block
        spans = list(split(data))
        # The last item of a block may go on in the next.
        for start, end in spans[:-1] if block else spans:
            yield Span(checksum_of(data[start:end]), offset + start, end - start)
        if not block:
            return
        done = spans[-1][0] if spans else max(0, len(data) - 1024)
        data, offset = data[done:], offset + done
