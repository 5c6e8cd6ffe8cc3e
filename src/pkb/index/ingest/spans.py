"""Finds where the items of a container lie, without holding the whole file in memory."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

from pkb.formats.table import container_format
from pkb.held_files import open_shared
from pkb.index.catalog.records import Span
from pkb.sources.versions import content_version

_BLOCK_BYTES = 8 << 20
_OVERLAP_BYTES = 1024
"""So much of a block without an item is kept, in case the start of one is cut in two."""
_LEADING_BLANK_BYTES = 16
"""The first item may begin this far into the file."""


def read_span(file: BinaryIO, span: Span) -> bytes | None:
    """Returns the span's bytes, or None if something else lies there now."""
    file.seek(span.start)
    data = file.read(span.length)
    return data if checksum_of(data) == span.checksum else None


def checksum_of(data: bytes) -> str:
    return content_version(data.rstrip())


def spans_from(path: str, container: str, last_known: Span | None) -> tuple[bool, list[Span]]:
    """Returns whether the file has only grown, and its spans: those from `last_known` on if so, and else all."""
    with open_shared(path) as file:
        if last_known and read_span(file, last_known):
            is_followed_by_more = file.read(8).strip()
            if is_followed_by_more:
                return True, list(_spans(file, container, last_known.start))
        return False, list(_spans(file, container, 0))


def without_gaps(spans: Iterable[Span]) -> list[Span]:
    """Returns the spans up to the first gap. An interrupted sync leaves gaps, and reading must go on from there."""
    run: list[Span] = []
    end = _LEADING_BLANK_BYTES
    for span in sorted(spans, key=lambda span: span.start):
        if span.start > end:
            break
        run.append(span)
        end = span.start + span.length
    return run


def _spans(file: BinaryIO, container: str, offset: int) -> Iterator[Span]:
    split = container_format(container).split
    assert split
    file.seek(offset)
    data = b""
    while True:
        block = file.read(max(_BLOCK_BYTES, len(data)))
        data += block
        spans = list(split(data))
        # The last item of a block may go on in the next.
        whole = spans[:-1] if block else spans
        for start, end in whole:
            yield Span(checksum_of(data[start:end]), offset + start, end - start)
        if not block:
            return
        if spans:
            keep_from, _ = spans[-1]
        else:
            keep_from = max(0, len(data) - _OVERLAP_BYTES)
        data = data[keep_from:]
        offset += keep_from
