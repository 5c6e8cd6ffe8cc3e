"""Removes or blanks spans of a note's text, such as its comments. The spans may overlap, and come in any order."""

from collections.abc import Iterable, Iterator

from pkb.formats.note.markdown import Span


def remove_spans(text: str, hidden: Iterable[Span]) -> str:
    return "".join(text[start:end] for start, end in _visible_spans(hidden, len(text)))


def blank_spans(text: str, hidden: Iterable[Span]) -> str:
    """Returns the text with spaces in place of the hidden spans, so that all offsets stay as they are."""
    pieces, position = [], 0
    for start, end in _visible_spans(hidden, len(text)):
        pieces += [" " * (start - position), text[start:end]]
        position = end
    return "".join(pieces)


def _visible_spans(hidden: Iterable[Span], length: int) -> Iterator[Span]:
    position = 0
    for start, end in sorted(hidden):
        if position < start < length:
            yield position, start
        if start < length:
            position = min(max(position, end), length)
    yield position, length
