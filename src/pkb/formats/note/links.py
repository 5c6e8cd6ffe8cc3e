"""Finds the links in a note's body and properties, with their offsets: wikilinks, Markdown links and HTML."""

import html
import re
from collections.abc import Callable, Iterator
from html.entities import html5
from operator import attrgetter
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

import pyromark
import yaml

from pkb.formats.note.frontmatter import Frontmatter, child_values
from pkb.formats.note.markdown import OPTIONS, Span, Structure, span_at, within
from pkb.formats.note.raw_html import AttributeUrl, attribute_urls, html_comments

Style = Literal["wiki", "markdown", "angle", "html"]
"""How a link is written: `[[Note]]`, `[text](Note.md)`, `[text](<Note.md>)`, or in an HTML attribute."""

_BRACKETED = r"\[[^\[\]\r\n]*+\]"
WIKILINK = re.compile(
    r"\[\[(?<!\\\[\[)(?P<target>[^\[\]|#\r\n]*+)"
    rf"(?:#(?P<fragment>(?:[^\[\]|\r\n]++|{_BRACKETED})*+))?"
    rf"(?:\|(?P<label>(?:[^\[\]\r\n]++|{_BRACKETED})*+))?\]\]"
)
"""`[[target#fragment|label]]`, unless a backslash escapes it. The fragment and the label are optional."""

# CommonMark's link destination and title. Without angle brackets, a destination may hold balanced parentheses. `re` has
# no recursion, so the pattern is nested as deeply as the parser allows.
_MAX_NESTED_PARENTHESES = 32
_BARE_DESTINATION = r"(?:[^ \t\r\n()\\]++|\\.|\(" * _MAX_NESTED_PARENTHESES + r"\))*+" * _MAX_NESTED_PARENTHESES
_DESTINATION = rf"\s*(?:<(?P<angle>(?:\\.|[^<>\\\r\n])*+)>|(?P<markdown>{_BARE_DESTINATION}))"
_TITLE = r"""(?:\s+(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|\([^()]*\)))?"""
_INLINE_TAIL = re.compile(rf"\]\({_DESTINATION}{_TITLE}\s*\)")
"""The end of an inline link: `](destination "title")`."""
_PLAIN_TAIL = re.compile(r"\]\((?!//)(?P<target>[\w./-]*+)(?:#(?P<fragment>[\w-]*+))?\)")
"""The end of an inline link that has nothing to decode, as most have: `](notes/roof.md#costs)`."""
_DEFINITION = re.compile(rf"\s*\[(?:\\.|[^\]\\])*+\]:(?!\s*\[\[){_DESTINATION}")
"""A link reference definition: `[label]: destination`."""

_EXTERNAL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
"""The start of a destination that has a scheme or a host."""
_ENTITY = r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]*);"
_ESCAPED = re.compile(rf"\\(?P<punctuation>[!-/:-@\[-`{{-~])|{_ENTITY}")
_BEFORE_FRAGMENT = re.compile(rf"(?:{_ENTITY}|\\[^#]|(?!\\#)[^#])*+")
"""A destination up to its first `#` that is not part of an entity."""
_HTML_URL = re.compile(rf"(?P<target>(?:{_ENTITY}|[^?#])*+)[^#]*+(?:#(?P<fragment>.*))?", re.DOTALL)
"""`target?query#fragment`."""
_TEMPLATE_CODE = re.compile(r"\{[{%]|<%|\$\{")
_UNSAFE = {
    "markdown": re.compile(r"[\s%#()<>\\|?:`$]|&(?=\w+;)"),
    "angle": re.compile(r"[%#<>\\|:`$]|&(?=\w+;)"),
    "html": re.compile(r"""[\s%#<>\\|?:`$"'=]|^,|,$"""),
}
"""The characters that must be percent-encoded in a target, for each style."""


class Fragment(NamedTuple):
    """What follows a link's first `#`, and where that is written."""

    name: str
    """The decoded fragment: `Heading`, `Parent#Child` or `^block`."""
    start: int
    end: int


class WrittenLink(NamedTuple):
    """A link as it stands in a file, before it is resolved."""

    target: str
    """The decoded path or name that it points at, without fragment or label. Empty for the note itself."""
    start: int
    end: int
    """`start:end` is where the target alone is written."""
    style: Style
    quote: str = ""
    """The quotation marks of the YAML and JSON strings that the link is in, from the inside out."""
    is_embed: bool = False
    fragment: Fragment | None = None
    is_path: bool = False
    """Whether this is a bare path in a canvas: that of a card's file or of a group's background."""

    def with_offsets(self, place: Callable[[int], int]) -> "WrittenLink":
        """Returns the link with its offsets mapped by `place`, such as from a card's text to the whole canvas."""
        fragment = self.fragment and Fragment(self.fragment.name, place(self.fragment.start), place(self.fragment.end))
        return self._replace(start=place(self.start), end=place(self.end), fragment=fragment)

    def spell(self, target: str) -> str:
        """Escapes a new target so that it can be written in place of this link's."""
        if self.style != "wiki":
            target = _UNSAFE[self.style].sub(lambda match: quote(match[0]), target)
        if self.style == "html":
            target = target.replace("&", "&amp;")
        for mark in self.quote:
            target = target.replace("'", "''") if mark == "'" else re.sub(r'["\\]', r"\\\g<0>", target)
        return target


def find_links(text: str, frontmatter: Frontmatter, structure: Structure) -> list[WrittenLink]:
    """Returns a note's links in order, including those that name only a heading or block of the note itself."""
    if links := list(_wikilinks(text, frontmatter.body_start, len(text))):
        comments = html_comments(text, structure)
        links = [link for link in links if not (within(structure.code, link.start) or within(comments, link.start))]
    for start, end in structure.inline_links:
        is_embed = text[start] == "!"
        if plain := _PLAIN_TAIL.fullmatch(text, text.rfind("](", start, end), end):
            target, name = plain.groups()
            fragment = Fragment(name, *plain.span("fragment")) if name else None
            if target or fragment:
                links.append(WrittenLink(target, *plain.span("target"), "markdown", "", is_embed, fragment))
        else:
            links += _markdown_link(_inline_tail(text, start, end), is_embed=is_embed)
    if structure.html:
        links += html_links(text, structure)
    if text.find("]:", frontmatter.body_start) >= 0:
        links += _definitions(text, frontmatter.body_start)
    if "[[" in frontmatter.source or "](" in frontmatter.source:
        links += _property_links(text, frontmatter)
    return _without_overlaps(links)


def _without_overlaps(links: list[WrittenLink]) -> list[WrittenLink]:
    """Sorts the links, and drops any that overlaps the one before, since a move rewrites each target in place."""
    apart: list[WrittenLink] = []
    for link in sorted(links, key=attrgetter("start")):
        if not apart or apart[-1].end <= link.start:
            apart.append(link)
    return apart


def html_links(text: str, structure: Structure) -> list[WrittenLink]:
    return [link for address in attribute_urls(text, structure) if (link := _html_link(text, address))]


def whole_link_target(value: str) -> str | None:
    """Returns the target if a property's value is one link to a file and nothing else."""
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
    """Returns one group of a wikilink without the white space around it, and its start and end."""
    name = wikilink[part].removesuffix("\\").strip()  # In a table, the bar before the label is escaped.
    start = wikilink.string.index(name, wikilink.start(part))
    return name, start, start + len(name)


def _inline_tail(text: str, start: int, end: int) -> re.Match[str] | None:
    """Matches the `](destination "title")` that ends the inline link at `start:end`."""
    bracket = end
    while (bracket := text.rfind("](", start, bracket)) >= 0:
        if match := _INLINE_TAIL.fullmatch(text, bracket, end):
            return match
    return None


def _markdown_link(match: re.Match[str] | None, *, is_embed: bool = False) -> list[WrittenLink]:
    """Returns the link for a match of `_DESTINATION`, or an empty list if it does not point into the vault."""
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


def _html_link(text: str, address: AttributeUrl) -> WrittenLink | None:
    start, end, is_embed = address
    if _EXTERNAL.match(text, start) or _TEMPLATE_CODE.search(text, start, end):
        return None
    parts = _HTML_URL.match(text, start, end)
    assert parts
    target, name = (re.sub(_ENTITY, _entity, part) for part in parts.groups(""))
    fragment = Fragment(unquote(name), *parts.span("fragment")) if name else None
    if _EXTERNAL.match(target) or not (target or fragment):
        return None
    return WrittenLink(unquote(target), *parts.span("target"), "html", is_embed=is_embed, fragment=fragment)


def _unescaped(escape: re.Match[str]) -> str:
    return escape["punctuation"] or _entity(escape)


def _entity(entity: re.Match[str]) -> str:
    """Decodes one entity. `html.unescape` alone would also decode the `&reg` of an unknown `&region;`."""
    is_known = entity[0].startswith("&#") or entity[0][1:] in html5
    return html.unescape(entity[0]) if is_known else entity[0]


def _definitions(text: str, start: int) -> Iterator[WrittenLink]:
    """Yields the links of reference definitions.

    This parses the real text, and converts the parser's byte offsets. In the copy that `one_byte_each` makes, labels
    in another script would be equal, and the parser would keep only the first.
    """
    data = text[start:].encode(errors="replace")
    offset, previous_byte = start, 0
    for definition in pyromark.reference_definitions(data.decode(), options=OPTIONS).values():
        byte = definition["span"]["start"]
        offset += len(data[previous_byte:byte].decode())
        previous_byte = byte
        yield from _markdown_link(_DEFINITION.match(text, offset))


def _property_links(text: str, frontmatter: Frontmatter) -> Iterator[WrittenLink]:
    quoted = sorted(_quoted_values(frontmatter.root, frontmatter)) if frontmatter.root else []
    links = list(_wikilinks(text, frontmatter.start, frontmatter.end))
    for match in _INLINE_TAIL.finditer(text, frontmatter.start, frontmatter.end):
        links += _markdown_link(match)
    for link in links:
        if span := span_at(quoted, link.start):
            _, end = span
            yield _in_quotes(link, quote=text[end - 1])
        else:
            yield link


def _in_quotes(link: WrittenLink, quote: str) -> WrittenLink:
    """Undoes the escapes of the quoted YAML string that a link stands in, and records its quotation mark."""

    def unescaped(text: str) -> str:
        return text.replace("''", "'") if quote == "'" else re.sub(r'\\(["\\])', r"\1", text)

    fragment = link.fragment and link.fragment._replace(name=unescaped(link.fragment.name))
    return link._replace(target=unescaped(link.target), quote=quote, fragment=fragment)


def _quoted_values(node: yaml.Node, frontmatter: Frontmatter) -> Iterator[Span]:
    if isinstance(node, yaml.ScalarNode):
        if node.style in ("'", '"'):
            yield frontmatter.offset(node.start_mark), frontmatter.offset(node.end_mark)
        return
    for child in child_values(node):
        yield from _quoted_values(child, frontmatter)
