"""Reads an Obsidian canvas (JSON Canvas): its cards in reading order, its groups as sections, and its connections."""

import re
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from pkb.formats.charsets import printable
from pkb.formats.documents.canvas_source import is_canvas, parse_canvas
from pkb.formats.documents.json_objects import JsonObject
from pkb.formats.documents.outline import Outline, as_block, one_line, shortened
from pkb.formats.format import Details, Extracted, RawFile
from pkb.formats.note.links import Fragment, WrittenLink
from pkb.formats.note.markdown import Span
from pkb.formats.note.note import Note
from pkb.formats.text import decode, line_numbers

_LONGEST_NAME = 80
_FIRST_WORDS = re.compile(r"^[#> \t]*+(?!```|~~~|---)(.+)", re.M)
_COMMENT = re.compile(r"%%.*?%%", re.S)
_ARROWS = {(False, True): "→", (True, False): "←", (True, True): "↔", (False, False): "—"}
"""By whether an edge has an arrowhead at its start, and whether it has one at its end."""


class CanvasNode(NamedTuple):
    id: str
    type: str
    content: str
    """A card's text, file or address, or a group's label."""
    subpath: str
    background: str
    color: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    @property
    def name(self) -> str:
        if self.type == "group":
            return one_line(self.content) or "Unnamed group"
        words = _FIRST_WORDS.search(_COMMENT.sub("", self.content).strip() + self.subpath)
        return shortened(words[1], _LONGEST_NAME) if words else "Empty card"

    def holds(self, other: "CanvasNode") -> bool:
        holds_width = self.left <= other.left and other.right <= self.right
        return holds_width and self.top <= other.top and other.bottom <= self.bottom


class Layout(NamedTuple):
    """The nodes in reading order, and the edges, each with its line in the text that `read` gives."""

    nodes: list[tuple[int, CanvasNode]]
    edges: list[tuple[int, JsonObject]]


def has_signature(path: str, head: bytes) -> bool:
    return is_canvas(path) and b'"nodes"' in head


def read(file: RawFile) -> Extracted:
    decoded = decode(file.data, file.encoding)
    canvas = parse_canvas(decoded.text)
    writer = _CanvasWriter(canvas)
    outline = writer.outline
    problem = f"Cards of a kind that pkb does not know were left out: {writer.unknown}." if writer.unknown else None
    details = Details(tags=list(writer.tags.values()), encoding=decoded.legacy_encoding, comments=writer.comments)
    return Extracted(outline.text, headings=outline.headings, links=writer.links, problem=problem, details=details)


def layout(source: str) -> Layout:
    canvas = parse_canvas(source)
    writer = _CanvasWriter(canvas)
    offsets = [writer.connections_start, *(start for start, _ in writer.starts)]
    lines = line_numbers(writer.outline.text, offsets)
    nodes = [(lines[start], node) for start, node in writer.starts]
    edges = list(enumerate(canvas.objects("edges"), lines[writer.connections_start]))
    return Layout(nodes, edges)


class _CanvasWriter:
    """Writes a canvas as Markdown, and collects its links, comments and tags with their offsets in that text."""

    def __init__(self, canvas: JsonObject) -> None:
        self.outline = Outline()
        self.links: list[WrittenLink] = []
        self.comments: list[Span] = []
        self.tags: dict[str, str] = {}
        """The first spelling of each tag, by its case-folded form."""
        self.unknown = 0
        self.starts: list[tuple[int, CanvasNode]] = []
        self.connections_start = 0
        self._follows_card = False
        nodes = [_node(fields) for fields in canvas.objects("nodes")]
        for depth, node in _in_groups(nodes):
            self._add(node, depth)
        if connections := list(_connections(canvas.objects("edges"), nodes)):
            self.outline.add_heading(2, "Connections")
            self.connections_start = self.outline.add_block("\n".join(connections))

    def _add(self, node: CanvasNode, depth: int) -> None:
        self.starts.append((self.outline.end, node))
        if node.type == "group":
            self.outline.add_heading(2 + depth, node.name)
            self._follows_card = False
            if node.background.strip():
                self._add_file("Background", node.background)
        elif not node.content.strip():
            if node.type not in ("text", "file", "link"):
                self.unknown += 1
        elif node.type == "file":
            self._add_file("File", node.content, node.subpath)
        elif node.type == "link":
            self._add_card(f"Web page: {one_line(node.content)}")
        else:
            self._add_text_card(Note("card.md", as_block(node.content)))

    def _add_file(self, label: str, file: str, subpath: str = "") -> None:
        opening, path, subpath = f"{label}: [[", one_line(file), one_line(subpath)
        start = self._add_card(f"{opening}{path}{subpath}]]") + len(opening)
        end = start + len(path)
        fragment = Fragment(subpath[1:], end + 1, end + len(subpath)) if subpath.startswith("#") else None
        self.links.append(WrittenLink(file, start, end, "wiki", fragment=fragment))

    def _add_text_card(self, card: Note) -> None:
        start = self._add_card(card.text)
        self.links += [link.with_offsets(lambda offset: start + offset) for link in card.links]
        self.comments += [(start + begin, start + end) for begin, end in card.comments]
        for tag in card.tags:
            self.tags.setdefault(tag.casefold(), tag)

    def _add_card(self, markdown: str) -> int:
        if self._follows_card:
            self.outline.add_block("---")
        self._follows_card = True
        return self.outline.add_block(markdown)


def _node(fields: JsonObject) -> CanvasNode:
    content = printable(fields.text("text", "file", "url", "label"))
    left, top = fields.number("x"), fields.number("y")
    right, bottom = left + fields.number("width"), top + fields.number("height")
    subpath, background = fields.text("subpath"), printable(fields.text("background"))
    id, type, color = fields.text("id"), fields.text("type"), fields.text("color")
    return CanvasNode(id, type, content, subpath, background, color, left, top, right, bottom)


def _in_groups(nodes: list[CanvasNode]) -> Iterator[tuple[int, CanvasNode]]:
    """Each node, with the number of groups around it. A node belongs to the smallest group that holds all of it."""
    groups = sorted((node for node in nodes if node.type == "group"), key=attrgetter("area"))
    members: dict[int | None, list[CanvasNode]] = defaultdict(list)
    for node in nodes:
        if node.type != "group":
            members[_smallest_group_around(node, groups)].append(node)
    for number, group in enumerate(groups, 1):
        members[_smallest_group_around(group, groups[number:])].append(group)
    waiting = [(0, node) for node in reversed(_cards_then_groups(members[None]))]
    while waiting:
        depth, node = waiting.pop()
        yield depth, node
        waiting += [(depth + 1, member) for member in reversed(_cards_then_groups(members[id(node)]))]


def _smallest_group_around(node: CanvasNode, groups: list[CanvasNode]) -> int | None:
    """The `id()` of the first of `groups` that holds the node. The file's own ids may be missing or repeated."""
    return next((id(group) for group in groups if group.holds(node)), None)


def _cards_then_groups(nodes: list[CanvasNode]) -> list[CanvasNode]:
    """Puts the cards first, because a card that followed a group would seem to be in its section."""
    cards = [node for node in nodes if node.type != "group"]
    groups = [node for node in nodes if node.type == "group"]
    return _in_rows(cards) + _in_rows(groups)


def _in_rows(nodes: list[CanvasNode]) -> list[CanvasNode]:
    """Sorts from top to bottom and left to right.

    A node joins a row if it begins above the middle of every node in that row.
    """
    rows: list[list[CanvasNode]] = []
    row_end = float("-inf")
    for node in sorted(nodes, key=attrgetter("top")):
        middle = (node.top + node.bottom) / 2
        if node.top <= row_end:
            rows[-1].append(node)
            row_end = min(row_end, middle)
        else:
            rows.append([node])
            row_end = middle
    return [node for row in rows for node in sorted(row, key=attrgetter("left"))]


def _connections(edges: list[JsonObject], nodes: list[CanvasNode]) -> Iterator[str]:
    names = {node.id: node.name for node in nodes}
    for edge in edges:
        start, end = (names.get(edge.text(key), "Missing card") for key in ("fromNode", "toNode"))
        arrow = _ARROWS[edge.text("fromEnd") == "arrow", edge.text("toEnd") != "none"]
        label = one_line(edge.text("label"))
        yield f"- “{start}” {arrow} “{end}”" + (f": {label}" if label else "")
