"""Tags as they are written: in a note's text, and in a list such as the value of its `tags`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pkb.formats.note.markdown import Span, Structure, span_at, within

TAG_KEYS = ("tags", "tag")
LONGEST_TAG = 200
"""Each level of a nested tag is indexed, so its cost grows with the square of its length."""
NO_PART_OF_A_TAG = r"\s!-,.:-@\[-^`{-~\u2000-\u200b\u2010-\u206f\u3000-\u3003！，：；？«»"
# After a space, or after what opens emphasis, a highlight, a quote or a row.
_MARK = r"#(?:(?<![^\s*]#)|(?<=(?<!\S)(?:==|~~)#)|(?<=(?<!\S)[>|]#))"
_TAG = re.compile(rf"{_MARK}(?:([^{NO_PART_OF_A_TAG}]+)|\[\[([^\[\]|#\r\n]++)\]\])")  # The second is Logseq's.
_TEMPLATER = r"%(?:[^<%]++|<(?!%)|%(?!>))*+%>"
TEMPLATER_CODE = re.compile(f"<{_TEMPLATER}")
_OTHER_CODE = re.compile(rf"<(?:{_TEMPLATER}|(code|kbd|samp|tt)\b(?:[^<]++|<(?!/?\1))*+</\1)")
"""Templater's, and that in HTML."""
_TITLED_DEFINITION = re.compile(r"""^ {0,3}\[[^\]^\r\n]++\]: *+\S++ ++["'(].*["')][ \t\r]*+$""", re.MULTILINE)
_LISTED_TAG = re.compile(r"#*+([^\s,#]++)")
_REST_OF_WIKILINK = re.compile(r"[^\[\]\r\n]{0,200}+\]\]")


class WrittenTag(NamedTuple):
    name: str
    start: int
    """Of its name."""
    whole: tuple[int, int]
    """With its `#` and its brackets."""

    @classmethod
    def of(cls, found: re.Match[str], margin: str = " ") -> "WrittenTag":
        """The name is in the last group that has matched, amid characters of `margin`."""
        assert found.lastindex
        written = found[found.lastindex]
        start = found.end(found.lastindex) - len(written.lstrip(margin))
        return cls(written.strip(margin), start, found.span())


def may_have_tags(text: str, start: int) -> bool:
    """Far quicker to tell than where its code is."""
    return _TAG.search(text, start) is not None


def inline_tags(text: str, start: int, structure: Structure) -> Iterator[WrittenTag]:
    other_code = _other_code(text, start, structure)
    for found in _TAG.finditer(text, start):
        offset = found.start()
        if found[0][1:].isdigit() or any(
            within(spans, offset) for spans in (structure.code, structure.html, other_code)
        ):
            continue
        if _REST_OF_WIKILINK.match(text, found.end()) or _is_in_address(text, offset, structure):
            continue
        if (tag := WrittenTag.of(found, "/ ")).name:
            yield tag


def listed_tags(value: str) -> list[WrittenTag]:
    return [WrittenTag.of(found) for found in _LISTED_TAG.finditer(value)]


def _other_code(text: str, start: int, structure: Structure) -> list[Span]:
    found = [*_OTHER_CODE.finditer(text, start), *(_TITLED_DEFINITION.finditer(text, start) if "]:" in text else ())]
    return sorted(code.span() for code in found if not within(structure.code, code.start()))


def _is_in_address(text: str, offset: int, structure: Structure) -> bool:
    """As in `[label](<Note #Heading>)`."""
    link = span_at(structure.inline_links, offset)
    return link is not None and text.rfind("](", *link) < offset
