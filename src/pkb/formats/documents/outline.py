"""Builds Markdown section by section, so that people's own text neither makes a section nor hides one."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from pkb.formats.charsets import printable
from pkb.formats.format import Extracted
from pkb.formats.literals import converted, literal_lines, literal_phrase, restore_signs
from pkb.formats.note.markdown import Heading, read_structure

_DEEPEST_LEVEL = 6
_MOST_LISTED = 10
_LONGEST_LISTED_NAME = 80
LONGEST_HEADING = 150
# These would be read as the marks of the heading itself, or as the name of a block.
_MISREAD_IN_HEADING = re.compile(r"^[#^]|(?<= )#(?=#*$)")
_MAY_SHAPE_SECTIONS = re.compile(r"^ {0,3}(?:[#<]|```|~~~|[=-]++[ \t]*+$)", re.M)

Field = tuple[str, str]
"""A label and its value."""


class Outline:
    """A Markdown document that grows by blocks, and knows its own headings."""

    def __init__(self) -> None:
        self.headings: list[Heading] = []
        self._blocks: list[str] = []
        self._length = 0
        self._uses: Counter[str] = Counter()

    @property
    def text(self) -> str:
        return restore_signs("\n\n".join(self._blocks))

    def extracted(self) -> Extracted:
        text, markup = converted("\n\n".join(self._blocks))
        return Extracted(text, headings=self.headings, markup=markup)

    @property
    def end(self) -> int:
        """The offset at which the next block will begin."""
        return self._length

    def add_heading(self, level: int, text: str) -> None:
        """Adds a heading. A repeated heading is numbered, so that its text names exactly one section."""
        name = unique = _MISREAD_IN_HEADING.sub(r"\\\g<0>", literal_phrase(shortened(text, LONGEST_HEADING)))
        while self._uses[unique]:
            self._uses[name] += 1
            unique = f"{name} ({self._uses[name]})"
        self._uses[unique] = 1
        level = min(level, _DEEPEST_LEVEL)
        line = f"{'#' * level} {unique}"
        start = self.add_block(line)
        self.headings.append(Heading(start, start + len(line), level, restore_signs(unique)))

    def add_fields(self, fields: Iterable[Field]) -> None:
        """Adds the fields that have a value, as a list."""
        if lines := [literal_phrase(one_line(f"- {label}: {value}")) for label, value in fields if value.strip()]:
            self.add_block("\n".join(lines))

    def add_text(self, text: str) -> None:
        """Adds plain text, in which the signs of Markdown mean nothing."""
        self.add_markdown(literal_lines(printable(text)))

    def add_markdown(self, markdown: str) -> None:
        if block := as_block(markdown):
            self.add_block(block)

    def add_block(self, markdown: str) -> int:
        """Adds Markdown unchanged, and returns the offset at which it begins."""
        start = self._length
        self._blocks.append(markdown)
        self._length += len(markdown) + len("\n\n")
        return start


def as_block(text: str) -> str:
    """Turns the text into a quotation if it has a heading, or leaves a code fence or the like open."""
    text = printable(text).rstrip().lstrip("\n")
    stored = restore_signs(text)
    if not _MAY_SHAPE_SECTIONS.search(stored):
        return text
    # The text is harmless if a heading that follows it is found, and is the only one.
    headings = read_structure(f"{stored}\n\n# Next").headings
    if len(headings) == 1 and headings[0].start > len(text):
        return text
    return "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def shortened(text: str, most: int) -> str:
    line = one_line(text)
    return line if len(line) <= most else f"{line[: most - 1]}…"


def listed(names: Sequence[str]) -> str:
    """The first few names and the number of the others, for a message to the user."""
    first = [shortened(name, _LONGEST_LISTED_NAME) for name in names[:_MOST_LISTED]]
    others = len(names) - len(first)
    rest = [f"and {others:,} more"] if others else []
    separator = "; " if any("," in name for name in first) else ", "
    return separator.join(first + rest)
