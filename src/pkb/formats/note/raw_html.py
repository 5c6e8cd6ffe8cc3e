"""Finds the comments, and the URLs in attributes, of the raw HTML in a note."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pkb.formats.note.markdown import Span, Structure, within

_TAG = re.compile(
    r"""
    <(?P<raw>(?:script|style|textarea)\b)?(?(raw)|[a-z][\w-]*+)
    (?P<attributes>(?:[^"'<>]++|"[^"]*+"|'[^']*+')*+)>
    (?(raw)(?:(?:[^<]++|<(?!/?(?P=raw)))*+</)?)     # The content of a raw text element holds no tags, so it is skipped.
    """,
    re.IGNORECASE | re.VERBOSE,
)
ATTRIBUTE = re.compile(
    r"""(?P<name>[^\s"'<>/=]++)"""
    r"""(?:\s*+=\s*+(?:"(?P<double>[^"]*+)"|'(?P<single>[^']*+)'|(?P<bare>[^\s"'<>]++)))?"""
)
_URL_ATTRIBUTES = ("href", "src", "srcset", "poster", "data")
_SIGNS_OF_URL = ("href", "src", "poster", "<object")
_MAY_BE_LOCAL = re.compile(r"""srcset|(?:href|src|poster|data)\s*+=\s*+["']?+(?!https?:)""", re.IGNORECASE)
_SRCSET_CANDIDATE = re.compile(r"([^\s,]\S*?)(?:,+(?!\S)|\s[^,]*+|$)")
"""One entry of a `srcset`: a URL, and perhaps a width."""
_QUOTE_MARKS = re.compile(r"\n[ \t>]++")
_TRIMMED = re.compile(r"(\S(?:.*\S)?)", re.DOTALL)


class AttributeUrl(NamedTuple):
    """Where a URL stands in an attribute such as `href` or `src`."""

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


def attribute_urls(text: str, structure: Structure) -> Iterator[AttributeUrl]:
    """Yields every URL that may be a local file's. Some that are on the web come too."""
    html = "".join([text[start:end] for start, end in structure.html]).lower()
    if not any(sign in html for sign in _SIGNS_OF_URL):
        return
    comments = html_comments(text, structure)
    for tag in _TAG.finditer(_only_html(text, structure.html)):
        if not (tag["attributes"] and _MAY_BE_LOCAL.search(tag["attributes"])):
            continue
        if not (within(comments, tag.start()) or within(structure.comments, tag.start())):
            for attribute in ATTRIBUTE.finditer(tag.string, *tag.span("attributes")):
                yield from _urls_in(attribute)


def _only_html(text: str, spans: list[Span]) -> str:
    """Blanks all but the HTML, so that a tag is found even if it runs over the lines of a quote or a list."""
    pieces, position = [], 0
    for start, end in spans:
        html = text[start:end]
        if html.endswith(">"):  # A tag inside a paragraph, which the parser gives with the marks of its quote.
            html = _QUOTE_MARKS.sub(lambda marks: " " * len(marks[0]), html)
        pieces += [" " * (start - position), html]
        position = end
    return "".join(pieces)


def _urls_in(attribute: re.Match[str]) -> Iterator[AttributeUrl]:
    name, quoting = attribute["name"].lower(), attribute.lastgroup
    if name in _URL_ATTRIBUTES and quoting and quoting != "name":
        pattern = _SRCSET_CANDIDATE if name == "srcset" else _TRIMMED
        for url in pattern.finditer(attribute.string, *attribute.span(quoting)):
            yield AttributeUrl(*url.span(1), is_embed=name != "href")
