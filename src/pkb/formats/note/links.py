"""Links as they are written in a note: wikilinks and Markdown links, in the body and in properties."""

import html
import re
from collections.abc import Iterator
from html.entities import html5
from operator import attrgetter
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

import pyromark
import yaml

from pkb.formats.note.frontmatter import Frontmatter
from pkb.formats.note.markdown import OPTIONS, Span, Structure, span_at, within

Style = Literal["wiki", "markdown", "angle"]

_WIKILINK = re.compile(r"\[\[(?<!\\\[\[)([^\[\]|#\r\n]*)(?:[#|](?:[^\[\]\r\n]|\[[^\[\]\r\n]*\])*)?\]\]")
_MOST_PARENTHESES = 32  # inside each other, as in the parser
_BARE = r"(?:[^ \t\r\n()\\]++|\\.|\(" * _MOST_PARENTHESES + r"\))*+" * _MOST_PARENTHESES
_DESTINATION = rf"\s*(?:<(?P<angle>(?:\\.|[^<>\\\r\n])*+)>|(?P<markdown>{_BARE}))"
_TITLE = r"""(?:\s+(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|\([^()]*\)))?"""
_INLINE_TAIL = re.compile(rf"\]\({_DESTINATION}{_TITLE}\s*\)")
_PLAIN_TAIL = re.compile(r"\]\((?!//)([\w./-]*+)(?:#[\w-]*+)?\)")  # most links: there is nothing to decode
_DEFINITION = re.compile(rf"\s*\[(?:\\.|[^\]\\])*+\]:(?!\s*\[\[){_DESTINATION}")
_EXTERNAL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
_ENTITY = r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]*);"
_ESCAPED = re.compile(rf"\\([!-/:-@\[-`{{-~])|{_ENTITY}")
_BEFORE_FRAGMENT = re.compile(rf"(?:{_ENTITY}|\\[^#]|(?!\\#)[^#])*+")
_UNSAFE = {
    "markdown": re.compile(r"[\s%#()<>\\|?:`$]|&(?=\w+;)"),
    "angle": re.compile(r"[%#<>\\|:`$]|&(?=\w+;)"),
}


class WrittenLink(NamedTuple):
    target: str
    """The path or name that it points at: decoded, and without heading, block or label."""
    start: int
    end: int
    """Where the target is spelled in the note."""
    style: Style
    quote: str = ""
    """The YAML quotes around a link in a property."""
    is_embed: bool = False

    def spell(self, target: str) -> str:
        """Another target, as it must be written in this link's place."""
        if self.style != "wiki":
            target = _UNSAFE[self.style].sub(lambda match: quote(match[0]), target)
        if self.quote == "'":
            return target.replace("'", "''")
        return re.sub(r'["\\]', r"\\\g<0>", target) if self.quote else target


def find_links(text: str, frontmatter: Frontmatter, structure: Structure) -> list[WrittenLink]:
    if links := list(_wikilinks(text, frontmatter.body_start, len(text))):
        comments = _html_comments(text, structure)
        links = [link for link in links if not (within(structure.code, link.start) or within(comments, link.start))]
    for start, end in structure.inline_links:
        is_embed = text[start] == "!"
        if plain := _PLAIN_TAIL.fullmatch(text, text.rfind("](", start, end), end):
            if target := plain[1]:
                links.append(WrittenLink(target, plain.start(1), plain.end(1), "markdown", is_embed=is_embed))
        else:
            links += _markdown_link(_inline_tail(text, start, end), is_embed=is_embed)
    if text.find("]:", frontmatter.body_start) >= 0:
        links += _definitions(text, frontmatter.body_start)
    if "[[" in frontmatter.source or "](" in frontmatter.source:
        links += _property_links(text, frontmatter)
    apart: list[WrittenLink] = []  # A rename rewrites each target in place, so no two may overlap.
    for link in sorted(links, key=attrgetter("start")):
        if not apart or apart[-1].end <= link.start:
            apart.append(link)
    return apart


def whole_link_target(value: str) -> str | None:
    """Where a property's value is one link to a file, and nothing else."""
    if not value.startswith(("[", "![")):
        return None
    value = value.removeprefix("!")
    if _WIKILINK.fullmatch(value):
        links = list(_wikilinks(value, 0, len(value)))
    else:
        links = _markdown_link(_INLINE_TAIL.fullmatch(value, value.find("]")))
    return links[0].target if links else None


def _wikilinks(text: str, start: int, end: int) -> Iterator[WrittenLink]:
    for match in _WIKILINK.finditer(text, start, end):
        # In a table, the bar before the label is escaped.
        if target := match[1].removesuffix("\\").strip():
            begins = text.index(target, match.start(1))
            is_embed = text.endswith("!", 0, match.start())
            yield WrittenLink(target, begins, begins + len(target), "wiki", is_embed=is_embed)


def _html_comments(text: str, structure: Structure) -> list[Span]:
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


def _inline_tail(text: str, start: int, end: int) -> re.Match[str] | None:
    """The `](destination "title")` that ends an inline link."""
    bracket = end
    while (bracket := text.rfind("](", start, bracket)) >= 0:
        if match := _INLINE_TAIL.fullmatch(text, bracket, end):
            return match
    return None


def _markdown_link(match: re.Match[str] | None, *, is_embed: bool = False) -> list[WrittenLink]:
    if match is None:
        return []
    style: Style = "markdown" if match["angle"] is None else "angle"
    spelled = _BEFORE_FRAGMENT.match(match.string, *match.span(style))
    assert spelled
    address = _ESCAPED.sub(_unescaped, spelled[0])
    is_wikilink = address.startswith("[[")  # Logseq's `[label]([[Page]])`
    if not address or is_wikilink or _EXTERNAL.match(address):
        return []
    return [WrittenLink(unquote(address), *spelled.span(), style, is_embed=is_embed)]


def _unescaped(escape: re.Match[str]) -> str:
    """`html.unescape` alone would also take the `&reg` of an unknown `&region;`."""
    is_known = escape[0].startswith("&#") or escape[0][1:] in html5
    return escape[1] or (html.unescape(escape[0]) if is_known else escape[0])


def _definitions(text: str, start: int) -> Iterator[WrittenLink]:
    """Read from the real text, since labels in another script would all be equal in `one_byte_each`."""
    data, position = text[start:].encode(errors="replace"), 0
    for definition in pyromark.reference_definitions(data.decode(), options=OPTIONS).values():
        start += len(data[position : (position := definition["span"]["start"])].decode())
        yield from _markdown_link(_DEFINITION.match(text, start))


def _property_links(text: str, frontmatter: Frontmatter) -> Iterator[WrittenLink]:
    quoted = sorted(_quoted_values(frontmatter.root, frontmatter)) if frontmatter.root else []
    links = list(_wikilinks(text, frontmatter.start, frontmatter.end))
    for match in _INLINE_TAIL.finditer(text, frontmatter.start, frontmatter.end):
        links += _markdown_link(match)
    for link in links:
        span = span_at(quoted, link.start)
        if span is None:
            yield link
        elif text[span[1] - 1] == "'":
            yield link._replace(target=link.target.replace("''", "'"), quote="'")
        else:
            yield link._replace(target=re.sub(r'\\(["\\])', r"\1", link.target), quote='"')


def _quoted_values(node: yaml.Node, frontmatter: Frontmatter) -> Iterator[Span]:
    if isinstance(node, yaml.ScalarNode):
        if node.style in ("'", '"'):
            yield frontmatter.offset(node.start_mark), frontmatter.offset(node.end_mark)
        return
    for child in node.value:
        yield from _quoted_values(child[1] if isinstance(child, tuple) else child, frontmatter)
