"""How the spans around one place are put into words, and joined."""

import re
from collections.abc import Iterable

from pkb.formats.note.markdown import Span
from pkb.index.search.places import Places
from pkb.index.search.plain import plain

_LINE_BREAKS = re.compile(r"(?<!\s)\s*\n")


class Wording:
    """Code stays as it is. What a message quotes keeps its mark, since the sender has not said it."""

    def __init__(self, places: Places, offset: int, bounds: Span) -> None:
        self._text = text = places.text
        is_in_comment = text.rfind("<!--", bounds[0], offset) > text.rfind("-->", bounds[0], offset)
        self._clean = plain if places.is_markdown and not is_in_comment else _squeezed
        self._is_message = places.item.kind == "message"
        blocks = places.quotes if self._is_message else places.code_blocks
        self._blocks = [(start, end) for start, end in blocks if start < bounds[1] and bounds[0] < end]

    def of(self, start: int, end: int) -> str:
        """Empty, or ready to be `joined` to the next."""
        words = ""
        for first, last in self._blocks:
            if first < end and start < last:
                words += self._prose(start, first) + self._block(max(start, first), min(end, last))
                start = last
        return words + self._prose(start, end)

    def _prose(self, start: int, end: int) -> str:
        words = self._clean(self._text[start:end]) if start < end else ""
        return words and f"{words} "

    def _block(self, start: int, end: int) -> str:
        if not self._is_message:
            return self._text[start:end]
        words = self._prose(start, end)
        return words and f"\n> {words}\n"


def joined(pieces: Iterable[str]) -> str:
    words = "".join(pieces).strip()
    return _LINE_BREAKS.sub("\n", words) if "\n" in words else words


def _squeezed(text: str) -> str:
    return " ".join(text.split())
