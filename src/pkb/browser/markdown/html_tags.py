"""Decides which of a note's tags are HTML. A tag that is never closed, as in `Use <details> here`, is only text."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator

from pkb.browser.markdown.tokens import MARGIN
from pkb.formats.note.markdown import Span, within
from pkb.formats.note.note import Note

TAG_OR_COMMENT = re.compile(
    r"""<(?P<slash>/?)(?P<name>[a-zA-Z][a-zA-Z0-9]*+)(?P<attributes>[\s/](?:[^"'<>]++|"[^"<]*+"|'[^'<]*+')*+)?>"""
    r"|<!--(?:(?!<!--|-->).)*+-->",
    re.DOTALL,
)
VOID_ELEMENTS = ("br", "col", "hr", "img", "input", "wbr")
OPTIONAL_END = ("caption", "colgroup", "dd", "dt", "li", "p", "rp", "rt", "tbody", "td", "tfoot", "th", "thead", "tr")
_CONTAINERS = ("dl", "ol", "ruby", "table", "ul")
_BLOCKS = (*_CONTAINERS, *OPTIONAL_END, "blockquote", "center", "details", "div")
_NEEDS_NO_END = {*VOID_ELEMENTS} - {"col"}
_SELF_CLOSED = re.compile(r"""(?:^|[\s"'])/\Z""")
_PARAGRAPH_END = re.compile(r"(?:\r\n?+|\n)[ \t>]*+(?:[\r\n|]|(?:[-*+]|#{1,6}|\d{1,9}[.)])[ \t])")
_MARGIN_BEFORE = re.compile(rf"{MARGIN}\Z")
_TAG_BEFORE = re.compile(r"[^\s-]>[ \t]*+\Z")
_TAG_AFTER = re.compile(r"[ \t]*+(?:\r?\n[ \t]*+)?<")
_LOOKBEHIND_CHARS = 80

HtmlTag = re.Match[str]


def is_self_closed(tag: HtmlTag) -> bool:
    return bool(_SELF_CLOSED.search(tag["attributes"] or ""))


def stray_tags(note: Note) -> Iterator[int]:
    """Yields the offset of each tag that is to be shown as text."""
    if not note.structure.html:
        return
    pairs, unpaired = _pair_tags(note.text, _tags(note))
    containers = _outermost([(opener.start(), closer.end()) for opener, closer in pairs if _is_container(opener)])
    for tag in unpaired:
        if not _is_valid_alone(tag, is_contained=within(containers, tag.start())):
            yield tag.start()


def _tags(note: Note) -> Iterator[HtmlTag]:
    """Yields the visible tags that need a partner: not void elements, self-closed tags or those in comments."""
    html, comments = note.structure.html, note.comments
    for tag in TAG_OR_COMMENT.finditer(note.text):
        is_shown = within(html, tag.start()) and not within(comments, tag.start())
        if is_shown and tag["name"] and _name(tag) not in _NEEDS_NO_END and not is_self_closed(tag):
            yield tag


def _pair_tags(text: str, tags: Iterator[HtmlTag]) -> tuple[list[tuple[HtmlTag, HtmlTag]], list[HtmlTag]]:
    """Returns the pairs of opening and closing tags, and the tags that are left over.

    A tag that opens in the middle of a sentence must be closed in the same paragraph.
    """
    paragraph_ends = [end.start() for end in _PARAGRAPH_END.finditer(text)]

    def reaches(opener: HtmlTag, closer: HtmlTag) -> bool:
        is_same_paragraph = bisect(paragraph_ends, opener.start()) == bisect(paragraph_ends, closer.start())
        return is_same_paragraph or not _is_among_words(opener)

    pairs, unpaired = [], []
    open_by_name: dict[str, list[HtmlTag]] = defaultdict(list)
    for tag in tags:
        openers = open_by_name[_name(tag)]
        if not tag["slash"]:
            openers.append(tag)
            continue
        while openers and not reaches(openers[-1], tag):
            unpaired.append(openers.pop())
        if openers:
            pairs.append((openers.pop(), tag))
        else:
            unpaired.append(tag)
    return pairs, unpaired + [tag for openers in open_by_name.values() for tag in openers]


def _is_valid_alone(tag: HtmlTag, *, is_contained: bool) -> bool:
    """Whether an unpaired tag is still HTML, which lets some end tags be left out and ignores surplus ones.

    `is_contained` says that the tag is inside a table, a list or another of the `_CONTAINERS`.
    """
    if tag["slash"]:
        return (is_contained or _name(tag) in _BLOCKS) and not _is_among_words(tag)
    if is_contained:
        return _name(tag) in (*OPTIONAL_END, "col")
    return _name(tag) == "p" and _follows(_MARGIN_BEFORE, tag)


def _is_among_words(tag: HtmlTag) -> bool:
    """Whether a tag is neither at the start of its line nor next to another tag."""
    return not (_follows(_MARGIN_BEFORE, tag) or _follows(_TAG_BEFORE, tag) or _TAG_AFTER.match(tag.string, tag.end()))


def _follows(pattern: re.Pattern[str], tag: HtmlTag) -> bool:
    return bool(pattern.search(tag.string, max(0, tag.start() - _LOOKBEHIND_CHARS), tag.start()))


def _is_container(tag: HtmlTag) -> bool:
    return _name(tag) in _CONTAINERS


def _name(tag: HtmlTag) -> str:
    return tag["name"].lower()


def _outermost(spans: list[Span]) -> list[Span]:
    outermost: list[Span] = []
    for start, end in sorted(spans):
        if not outermost or start >= outermost[-1][1]:
            outermost.append((start, end))
    return outermost
