"""Links as they are written in a note: wikilinks, Markdown links and HTML, in the body and in properties."""

import html
import re
from collections.abc import Callable, Iterator
from html.entities import html5
from operator import attrgetter
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

import pyromark
import yaml

from pkb.formats.note.frontmatter import Frontmatter
from pkb.formats.note.markdown import OPTIONS, Span, Structure, span_at, within
from pkb.formats.note.raw_html import Address, html_addresses, html_comments

Style = Literal["wiki", "markdown", "angle", "html"]

_BRACKETED = r"\[[^\[\]\r\n]*+\]"
WIKILINK = re.compile(
    r"\[\[(?<!\\\[\[)(?P<target>[^\[\]|#\r\n]*+)"
    rf"(?:#(?P<fragment>(?:[^\[\]|\r\n]++|{_BRACKETED})*+))?"
    rf"(?:\|(?P<label>(?:[^\[\]\r\n]++|{_BRACKETED})*+))?\]\]"
)
_MOST_PARENTHESES = 32  # inside each other, as in the parser
_BARE = r"(?:[^ \t\r\n()\\]++|\\.|\(" * _MOST_PARENTHESES + r"\))*+" * _MOST_PARENTHESES
_DESTINATION = rf"\s*(?:<(?P<angle>(?:\\.|[^<>\\\r\n])*+)>|(?P<markdown>{_BARE}))"
_TITLE = r"""(?:\s+(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|\([^()]*\)))?"""
_INLINE_TAIL = re.compile(rf"\]\({_DESTINATION}{_TITLE}\s*\)")
_PLAIN_TAIL = re.compile(r"\]\((?!//)([\w./-]*+)(?:#([\w-]*+))?\)")  # most links: there is nothing to decode
_DEFINITION = re.compile(rf"\s*\[(?:\\.|[^\]\\])*+\]:(?!\s*\[\[){_DESTINATION}")
_EXTERNAL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
_ENTITY = r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]*);"
_ESCAPED = re.compile(rf"\\([!-/:-@\[-`{{-~])|{_ENTITY}")
_BEFORE_FRAGMENT = re.compile(rf"(?:{_ENTITY}|\\[^#]|(?!\\#)[^#])*+")
_HTML_ADDRESS = re.compile(rf"(?P<target>(?:{_ENTITY}|[^?#])*+)[^#]*+(?:#(?P<fragment>.*))?", re.DOTALL)
_TEMPLATE_CODE = re.compile(r"\{[{%]|<%|\$\{")
_UNSAFE = {
    "markdown": re.compile(r"[\s%#()<>\\|?:`$]|&(?=\w+;)"),
    "angle": re.compile(r"[%#<>\\|:`$]|&(?=\w+;)"),
    "html": re.compile(r"""[\s%#<>\\|?:`$"'=]|^,|,$"""),
}


class Fragment(NamedTuple):
    """What follows a link's first `#`."""

    name: str
    """Decoded: `Heading`, `Parent#Child` or `^block`."""
    start: int
    end: int


class WrittenLink(NamedTuple):
    target: str
    """The path or name that it points at: decoded, and without heading, block or label. Empty for the note itself."""
    start: int
    end: int
    """Where the target is spelled in the note."""
    style: Style
    quote: str = ""
    """The quotes of the YAML and the JSON around it, from the inside out."""
    is_embed: bool = False
    fragment: Fragment | None = None
    is_path: bool = False
    """Of a canvas: the path of a card's file or of a group's background, which has no brackets around it."""

    def placed(self, place: Callable[[int], int]) -> "WrittenLink":
        """In a larger text. `place` gives the offset there of one here."""
        fragment = self.fragment and Fragment(self.fragment.name, place(self.fragment.start), place(self.fragment.end))
        return self._replace(start=place(self.start), end=place(self.end), fragment=fragment)

    def spell(self, target: str) -> str:
        """Another target, as it must be written in this link's place."""
        if self.style != "wiki":
            target = _UNSAFE[self.style].sub(lambda match: quote(match[0]), target)
        if self.style == "html":
            target = target.replace("&", "&amp;")
        for mark in self.quote:
            target = target.replace("'", "''") if mark == "'" else re.sub(r'["\\]', r"\\\g<0>", target)
        return target


def find_links(text: str, frontmatter: Frontmatter, structure: Structure) -> list[WrittenLink]:
    """In order, with those that name only a part of the note itself."""
    if links := list(_wikilinks(text, frontmatter.body_start, len(text))):
        comments = html_comments(text, structure)
        links = [link for link in links if not (within(structure.code, link.start) or within(comments, link.start))]
    for start, end in structure.inline_links:
        is_embed = text[start] == "!"
        if plain := _PLAIN_TAIL.fullmatch(text, text.rfind("](", start, end), end):
            fragment = Fragment(plain[2], *plain.span(2)) if plain[2] else None
            if plain[1] or fragment:
                links.append(WrittenLink(plain[1], plain.start(1), plain.end(1), "markdown", "", is_embed, fragment))
        else:
            links += _markdown_link(_inline_tail(text, start, end), is_embed=is_embed)
    if structure.html:
        links += html_links(text, structure)
    if text.find("]:", frontmatter.body_start) >= 0:
        links += _definitions(text, frontmatter.body_start)
    if "[[" in frontmatter.source or "](" in frontmatter.source:
        links += _property_links(text, frontmatter)
    apart: list[WrittenLink] = []  # A rename rewrites each target in place, so no two may overlap.
    for link in sorted(links, key=attrgetter("start")):
        if not apart or apart[-1].end <= link.start:
            apart.append(link)
    return apart


def html_links(text: str, structure: Structure) -> list[WrittenLink]:
    return [link for address in html_addresses(text, structure) if (link := _html_link(text, address))]


def whole_link_target(value: str) -> str | None:
    """Where a property's value is one link to a file, and nothing else."""
    if not value.startswith(("[", "![")):
        return None
    value = value.removeprefix("!")
    if WIKILINK.fullmatch(value):
        links = list(_wikilinks(value, 0, len(value)))
    else:
        links = _markdown_link(_INLINE_TAIL.fullmatch(value, value.find("]")))
    return links[0].target if links and links[0].target else None


def _wikilinks(text: str, start: int, end: int) -> Iterator[WrittenLink]:
    for match in WIKILINK.finditer(text, start, end):
        target, begins, ends = _trimmed(match, "target")
        fragment = Fragment(*_trimmed(match, "fragment")) if match["fragment"] else None
        if fragment and not fragment.name:
            fragment = None
        if target or fragment:
            is_embed = text.endswith("!", 0, match.start())
            yield WrittenLink(target, begins, ends, "wiki", "", is_embed, fragment)


def _trimmed(wikilink: re.Match[str], part: str) -> tuple[str, int, int]:
    name = wikilink[part].removesuffix("\\").strip()  # In a table, the bar before the label is escaped.
    start = wikilink.string.index(name, wikilink.start(part))
    return name, start, start + len(name)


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
    if is_wikilink or _EXTERNAL.match(address):
        return []
    fragment = _markdown_fragment(match.string, spelled.end(), match.end(style))
    if not address and not fragment:
        return []
    return [WrittenLink(unquote(address), *spelled.span(), style, is_embed=is_embed, fragment=fragment)]


def _markdown_fragment(text: str, target_end: int, end: int) -> Fragment | None:
    start = text.find("#", target_end, end) + 1
    if not 0 < start < end:
        return None
    return Fragment(unquote(_ESCAPED.sub(_unescaped, text[start:end])), start, end)


def _html_link(text: str, address: Address) -> WrittenLink | None:
    start, end, is_embed = address
    if _EXTERNAL.match(text, start) or _TEMPLATE_CODE.search(text, start, end):
        return None
    parts = _HTML_ADDRESS.match(text, start, end)
    assert parts
    target, name = (re.sub(_ENTITY, _entity, part) for part in parts.groups(""))
    fragment = Fragment(unquote(name), *parts.span("fragment")) if name else None
    if _EXTERNAL.match(target) or not (target or fragment):
        return None
    return WrittenLink(unquote(target), *parts.span("target"), "html", is_embed=is_embed, fragment=fragment)


def _unescaped(escape: re.Match[str]) -> str:
    return escape[1] or _entity(escape)


def _entity(entity: re.Match[str]) -> str:
    """`html.unescape` alone would also take the `&reg` of an unknown `&region;`."""
    is_known = entity[0].startswith("&#") or entity[0][1:] in html5
    return html.unescape(entity[0]) if is_known else entity[0]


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
        yield _in_quotes(link, text[span[1] - 1]) if span else link


def _in_quotes(link: WrittenLink, quote: str) -> WrittenLink:
    def unescaped(text: str) -> str:
        return text.replace("''", "'") if quote == "'" else re.sub(r'\\(["\\])', r"\1", text)

    fragment = link.fragment and link.fragment._replace(name=unescaped(link.fragment.name))
    return link._replace(target=unescaped(link.target), quote=quote, fragment=fragment)


def _quoted_values(node: yaml.Node, frontmatter: Frontmatter) -> Iterator[Span]:
    if isinstance(node, yaml.ScalarNode):
        if node.style in ("'", '"'):
            yield frontmatter.offset(node.start_mark), frontmatter.offset(node.end_mark)
        return
    for child in node.value:
        yield from _quoted_values(child[1] if isinstance(child, tuple) else child, frontmatter)
