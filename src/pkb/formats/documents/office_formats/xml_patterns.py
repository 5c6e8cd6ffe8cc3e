"""Finds and changes XML with regular expressions.

A part must keep every byte that is not patched, and writing a parser's tree back would rename its prefixes. Each `name`
here is a pattern, such as `p|h`, and matches with any namespace prefix.
"""

import re
from collections.abc import Callable
from functools import cache
from html import unescape

from pkb.formats.inline_marks import END

PREFIX = r"(?:\w+:)?"
_TAG = re.compile(r"<[^<>]*>")


@cache
def element(name: str) -> re.Pattern[str]:
    """A pattern for an element that holds no other of its name, with the groups `start`, `content` and `end`."""
    named = rf"{PREFIX}(?:{name})(?=[\s/>])"
    content = rf"[^<]*+(?:<(?!/?{named})[^<]*+)*"
    return re.compile(rf"(?P<start><{named}[^<>]*+(?<!/)>)(?P<content>{content})(?P<end></{named}\s*>)")


@cache
def start_tag(name: str) -> re.Pattern[str]:
    return re.compile(rf"<{PREFIX}(?:{name})(?=[\s/>])[^<>]*+>")


def attribute(tag: str, name: str) -> str:
    """The value of the first attribute of that name, or "" if there is none."""
    found = _attribute_pattern(name).search(tag)
    return unescape(found[2]) if found else ""


def contents(xml: str, name: str) -> list[str]:
    """The inner XML of each element of that name."""
    return [found["content"] for found in element(name).finditer(xml)]


def with_marks(xml: str, name: str, mark_for: Callable[[str], str]) -> str:
    """Marks the content of the elements of that name. `mark_for` takes a start tag, and returns "" for no mark."""
    marks: list[str] = []

    def with_mark(tag: re.Match[str]) -> str:
        if not tag["is_end"]:
            marks.append(mark_for(tag[0]))
            return tag[0] + marks[-1]
        open_mark = marks.pop() if marks else ""
        return END + tag[0] if open_mark else tag[0]

    return re.sub(rf"<(?P<is_end>/)?{PREFIX}(?:{name})(?=[\s>])[^<>]*+(?<!/)>", with_mark, xml)


def without_tags(xml: str) -> str:
    return unescape(_TAG.sub("", xml))


@cache
def _attribute_pattern(name: str) -> re.Pattern[str]:
    return re.compile(rf"""\s{PREFIX}{name}\s*=\s*(["'])([^<]*?)\1""")
