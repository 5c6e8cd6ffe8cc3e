"""Finds tags with their offsets: in a note's text, and in a list such as the value of its `tags` property."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pkb.formats.note.markdown import Span, Structure, span_at, within

TAG_KEYS = ("tags", "tag")
MAX_TAG_LENGTH = 200
"""The limit on a tag's length. Each level of a nested tag is indexed, so its cost is quadratic in its length."""
NON_TAG_CHARACTERS = r"\s!-,.:-@\[-^`{-~\u2000-\u200b\u2010-\u206f\u3000-\u3003！，：；？«»"
"""The characters that end a tag, for use inside `[...]`: white space, and punctuation other than `-`, `/` and `_`."""
_TAG = re.compile(
    rf"""
    \#(?: (?<![^\s*]\#)                     # after white space or an asterisk,
        | (?<=(?<!\S)(?:==|~~)\#)           # at the start of a highlight or a strikethrough,
        | (?<=(?<!\S)[>|]\#)                # or at the start of a quote or a table cell
    )
    (?: ([^{NON_TAG_CHARACTERS}]+)            # house/roof
      | \[\[([^\[\]|#\r\n]++)\]\]           # Logseq's [[two words]]
    )""",
    re.VERBOSE,
)
_AFTER_TEMPLATER_BRACKET = r"%(?:[^<%]++|<(?!%)|%(?!>))*+%>"
TEMPLATER_CODE = re.compile(f"<{_AFTER_TEMPLATER_BRACKET}")
"""A command of the Templater plugin: `<% ... %>`."""
_OTHER_CODE = re.compile(
    rf"<(?:{_AFTER_TEMPLATER_BRACKET}|(?P<tag>code|kbd|samp|tt)\b(?:[^<]++|<(?!/?(?P=tag)))*+</(?P=tag))"
)
"""A command of Templater, or an HTML element such as `<code>`."""
_TITLED_DEFINITION = re.compile(r"""^ {0,3}\[[^\]^\r\n]++\]: *+\S++ ++["'(].*["')][ \t\r]*+$""", re.MULTILINE)
"""A link reference definition with a title, such as `[1]: issues.md "See #12a"`."""
_LISTED_TAG = re.compile(r"#*+([^\s,#]++)")
_REST_OF_WIKILINK = re.compile(r"[^\[\]\r\n]{0,200}+\]\]")


class WrittenTag(NamedTuple):
    name: str
    start: int
    """The offset of the name."""
    whole: tuple[int, int]
    """The span of the tag with its `#` and any brackets."""

    @classmethod
    def of(cls, found: re.Match[str], margin: str = " ") -> "WrittenTag":
        """Makes a tag of a match whose last matched group is the name. Characters of `margin` are stripped from it."""
        assert found.lastindex
        written = found[found.lastindex]
        start = found.end(found.lastindex) - len(written.lstrip(margin))
        return cls(written.strip(margin), start, found.span())


def may_have_tags(text: str, start: int) -> bool:
    """A quick test, which saves parsing a note's structure if it has nothing like a tag."""
    return _TAG.search(text, start) is not None


def inline_tags(text: str, start: int, structure: Structure) -> Iterator[WrittenTag]:
    other_code = _other_code(text, start, structure)
    for found in _TAG.finditer(text, start):
        offset = found.start()
        is_number = found[0][1:].isdigit()
        if is_number or any(within(spans, offset) for spans in (structure.code, structure.html, other_code)):
            continue
        if _REST_OF_WIKILINK.match(text, found.end()) or _is_in_destination(text, offset, structure):
            continue
        if (tag := WrittenTag.of(found, "/ ")).name:
            yield tag


def listed_tags(value: str) -> list[WrittenTag]:
    return [WrittenTag.of(found) for found in _LISTED_TAG.finditer(value)]


def _other_code(text: str, start: int, structure: Structure) -> list[Span]:
    """Returns the spans that hold no tags although the Markdown parser does not report them as code."""
    found = [*_OTHER_CODE.finditer(text, start), *(_TITLED_DEFINITION.finditer(text, start) if "]:" in text else ())]
    return sorted(code.span() for code in found if not within(structure.code, code.start()))


def _is_in_destination(text: str, offset: int, structure: Structure) -> bool:
    """Whether `offset` is in the destination of an inline link, as in `[label](<Note #Heading>)`."""
    link = span_at(structure.inline_links, offset)
    return link is not None and text.rfind("](", *link) < offset
