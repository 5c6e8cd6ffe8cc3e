"""The HTML in a note: where its comments are, and the addresses in its attributes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pkb.formats.note.markdown import Span, Structure, within

_TAG = re.compile(
    r"<(?P<raw>(?:script|style|textarea)\b)?(?(raw)|[a-z][\w-]*+)"
    r"""(?P<attributes>(?:[^"'<>]++|"[^"]*+"|'[^']*+')*+)>"""
    r"(?(raw)(?:(?:[^<]++|<(?!/?(?P=raw)))*+</)?)",  # What seems to be a tag inside these is none.
    re.IGNORECASE,
)
ATTRIBUTE = re.compile(
    r"""(?P<name>[^\s"'<>/=]++)(?:\s*+=\s*+(?:"(?P<double>[^"]*+)"|'(?P<single>[^']*+)'|(?P<bare>[^\s"'<>]++)))?"""
)
_WITH_ADDRESS = ("href", "src", "srcset", "poster", "data")
_SIGNS_OF_ADDRESS = ("href", "src", "poster", "<object")
_MAY_BE_LOCAL = re.compile(r"""srcset|(?:href|src|poster|data)\s*+=\s*+["']?+(?!https?:)""", re.IGNORECASE)
_CANDIDATE = re.compile(r"([^\s,]\S*?)(?:,+(?!\S)|\s[^,]*+|$)")
"""One of a `srcset`: an address, and perhaps a width."""
_QUOTE_MARKS = re.compile(r"\n[ \t>]++")
_TRIMMED = re.compile(r"(\S(?:.*\S)?)", re.DOTALL)


class Address(NamedTuple):
    start: int
    end: int
    is_embed: bool


def html_comments(text: str, structure: Structure) -> list[Span]:
    comments, position = [], 0
    for start, end in structure.html:
        opener = text.find("<!--", max(start, position), end)
        if opener >= 0:
            closer = text.find("-->", opener)
            if closer < 0:
                break
            comments.append((opener, closer))
            position = closer
    return comments


def html_addresses(text: str, structure: Structure) -> Iterator[Address]:
    """All that may be those of files, and some that are on the web."""
    lower = text.lower()
    if not any(sign in lower for sign in _SIGNS_OF_ADDRESS):
        return
    comments = html_comments(text, structure)
    for tag in _TAG.finditer(_html_alone(text, structure.html)):
        if not (tag["attributes"] and _MAY_BE_LOCAL.search(tag["attributes"])):
            continue
        if not (within(comments, tag.start()) or within(structure.comments, tag.start())):
            for attribute in ATTRIBUTE.finditer(tag.string, *tag.span("attributes")):
                yield from _addresses(attribute)


def _html_alone(text: str, spans: list[Span]) -> str:
    """All else is blanked, so that a tag may run over the lines of a quote or a list."""
    pieces, position = [], 0
    for start, end in spans:
        html = text[start:end]
        if html.endswith(">"):  # A tag inside a paragraph, which the parser gives with the marks of its quote.
            html = _QUOTE_MARKS.sub(lambda marks: " " * len(marks[0]), html)
        pieces += [" " * (start - position), html]
        position = end
    return "".join(pieces)


def _addresses(attribute: re.Match[str]) -> Iterator[Address]:
    name, quoting = attribute["name"].lower(), attribute.lastgroup
    if name in _WITH_ADDRESS and quoting and quoting != "name":
        pattern = _CANDIDATE if name == "srcset" else _TRIMMED
        for address in pattern.finditer(attribute.string, *attribute.span(quoting)):
            yield Address(*address.span(1), is_embed=name != "href")
