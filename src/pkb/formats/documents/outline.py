"""Markdown that is written section by section, in which people's own text neither makes a section nor hides one."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from pkb.formats.charsets import printable
from pkb.formats.format import Extracted
from pkb.formats.literals import converted, literal_lines, literal_phrase, with_signs
from pkb.formats.note.markdown import Heading, read_structure

_DEEPEST_LEVEL = 6
_MOST_LISTED = 5
LONGEST_HEADING = 150
# These would be read as the marks of the heading itself, or as the name of a block.
_MISREAD_IN_HEADING = re.compile(r"^[#^]|(?<= )#(?=#*$)")
_MAY_SHAPE_SECTIONS = re.compile(r"^ {0,3}(?:[#<]|```|~~~|[=-]++[ \t]*+$)", re.M)

Field = tuple[str, str]
"""A label and its value."""


class Outline:
    def __init__(self) -> None:
        self.headings: list[Heading] = []
        self._blocks: list[str] = []
        self._length = 0
        self._uses: Counter[str] = Counter()

    @property
    def text(self) -> str:
        return with_signs("\n\n".join(self._blocks))

    def extracted(self) -> Extracted:
        text, markup = converted("\n\n".join(self._blocks))
        return Extracted(text, headings=self.headings, markup=markup)

    @property
    def end(self) -> int:
        """The offset at which the next block will begin."""
        return self._length

    def add_heading(self, level: int, text: str) -> None:
        """A repeated one is numbered, so that its text names one section."""
        name = unique = _MISREAD_IN_HEADING.sub(r"\\\g<0>", literal_phrase(shortened(text, LONGEST_HEADING)))
        while self._uses[unique]:
            self._uses[name] += 1
            unique = f"{name} ({self._uses[name]})"
        self._uses[unique] = 1
        level = min(level, _DEEPEST_LEVEL)
        line = f"{'#' * level} {unique}"
        start = self.add_block(line)
        self.headings.append(Heading(start, start + len(line), level, with_signs(unique)))

    def add_fields(self, fields: Iterable[Field]) -> None:
        """A list, without those that are empty."""
        if lines := [literal_phrase(one_line(f"- {label}: {value}")) for label, value in fields if value.strip()]:
            self.add_block("\n".join(lines))

    def add_text(self, text: str) -> None:
        self.add_markdown(literal_lines(printable(text)))

    def add_markdown(self, markdown: str) -> None:
        if block := as_block(markdown):
            self.add_block(block)

    def add_block(self, markdown: str) -> int:
        """Taken as it is. Gives the offset at which it begins."""
        start = self._length
        self._blocks.append(markdown)
        self._length += len(markdown) + len("\n\n")
        return start


def as_block(text: str) -> str:
    """Quoted if it has a heading, or leaves a code fence or the like open. Else as it is."""
    text = printable(text).rstrip().lstrip("\n")
    if not _MAY_SHAPE_SECTIONS.search(stored := with_signs(text)):
        return text
    headings = read_structure(f"{stored}\n\n# Next").headings
    if len(headings) == 1 and headings[0].start > len(text):
        return text
    return "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def shortened(text: str, most: int) -> str:
    line = one_line(text)
    return line if len(line) <= most else f"{line[: most - 1]}…"


def listed(names: Sequence[str], most: int = _MOST_LISTED, separator: str = "; ") -> str:
    """The first few, for a message."""
    first = [shortened(name, 80) for name in names[:most]]
    rest = [f"and {len(names) - most:,} more"] if len(names) > most else []
    return separator.join(first + rest)
