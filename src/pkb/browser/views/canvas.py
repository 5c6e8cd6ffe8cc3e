"""Lays out a canvas as cards and edges. No number or colour from the file reaches the page unchecked."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from pkb.browser.markdown.links import LinkTarget
from pkb.browser.markdown.markup import element
from pkb.browser.marks.marking import marked_html, marker
from pkb.browser.reader.notes import markdown_html
from pkb.browser.reader.originals import locate
from pkb.browser.views.arrows import Box, arrow_between, end_at
from pkb.browser.views.results import Card, Edge, ShownCanvas
from pkb.cursors import cursor_at, position_of
from pkb.errors import InvalidInput
from pkb.formats.documents.canvas import CanvasNode, layout
from pkb.formats.documents.canvas_source import is_canvas, parse_canvas
from pkb.formats.documents.json_objects import JsonObject
from pkb.formats.documents.outline import one_line, shortened
from pkb.formats.text import decode
from pkb.knowledge_base import KnowledgeBase
from pkb.sources.versions import content_version

_MOST_BYTES = 5_000_000
_MOST_NODES, _MOST_EDGES = 1_000, 3_000
_PAGE_BYTES = 150_000
_MOST_CARD_BYTES = 60_000
_LONGEST_LABEL = 300
_LONGEST_ADDRESS = 2_000
_MARGIN = 80
_SMALLEST_SIDE, _LARGEST_SIDE = 40, 20_000
_FARTHEST = 1_000_000
_PRESETS = {"1": "#e5484d", "2": "#ef8436", "3": "#d1a700", "4": "#30a46c", "5": "#1ba5b8", "6": "#9668e0"}
_HEX_COLOR = re.compile(r"#(?:[0-9a-fA-F]{3}){1,2}")
_TOO_LONG = "<p><em>Too long for a card. The list has all of it.</em></p>"


def shown_canvas(kb: KnowledgeBase, id: str, query: str, cursor: str | None) -> ShownCanvas:
    if not is_canvas(id):
        raise InvalidInput(f"{id!r} is not a canvas.")
    data = kb.file_bytes(locate(kb, id).document.id, _MOST_BYTES)
    source, version = decode(data).text, content_version(data)
    _check_size(parse_canvas(source))
    renderer = _CanvasRenderer(kb, id, source, query)
    shown = ShownCanvas(width=renderer.width, height=renderer.height, cards=[], edges=[])
    start, room = position_of(cursor, version), _PAGE_BYTES
    for position, shape in enumerate(renderer.shapes(start), start):
        if room < 0:
            shown.next_cursor = cursor_at(position, version)
            break
        room -= len(shape.model_dump_json(exclude_none=True).encode())
        if isinstance(shape, Card):
            shown.cards.append(shape)
        else:
            shown.edges.append(shape)
    return shown


class _CanvasRenderer:
    def __init__(self, kb: KnowledgeBase, id: str, source: str, query: str) -> None:
        self._render: Callable[[str], str] = lambda markdown: markdown_html(kb, id, markdown)
        self._resolve = kb.link_resolver(id)
        self._marker = marker(kb, query)
        nodes, edges = layout(source)
        boxes = _boxes([node for _, node in nodes])
        self._nodes = [(line, node, box) for (line, node), box in zip(nodes, boxes, strict=True)]
        self._boxes = {node.id: box for _, node, box in self._nodes}
        self._edges = [(line, edge) for line, edge in edges if self._has_both_ends(edge)]
        self.width = max((box.x + box.width for box in boxes), default=0) + _MARGIN
        self.height = max((box.y + box.height for box in boxes), default=0) + _MARGIN

    def shapes(self, start: int) -> Iterator[Card | Edge]:
        cards = (self._card(*placed) for placed in self._nodes[start:])
        edges = (self._edge(*placed) for placed in self._edges[max(start - len(self._nodes), 0) :])
        return chain(cards, edges)

    def _has_both_ends(self, edge: JsonObject) -> bool:
        return edge.text("fromNode") in self._boxes and edge.text("toNode") in self._boxes

    def _card(self, line: int, node: CanvasNode, box: Box) -> Card:
        card = Card(**box._asdict(), line=line, color=_color(node.color), is_group=node.type == "group")
        if node.type == "file":
            name = node.content.rpartition("/")[2].removesuffix(".md")
            id = self._resolve(node.content, "wiki")
            card.label = self._link(name + node.subpath, LinkTarget(name, id, node.subpath.removeprefix("#")))
            card.html = self._html(f"![[{one_line(node.content + node.subpath)}]]") if id else None
        elif node.type == "link":
            card.label = self._link(node.content, LinkTarget(url=node.content))
        elif node.type == "group":
            card.label = self._label(node.content)
        else:
            card.html = self._html(node.content) or _TOO_LONG
        return card

    def _edge(self, line: int, edge: JsonObject) -> Edge:
        origin, target = self._boxes[edge.text("fromNode")], self._boxes[edge.text("toNode")]
        start = end_at(origin, edge.text("fromSide"), target, has_head=edge.text("fromEnd") == "arrow")
        end = end_at(target, edge.text("toSide"), origin, has_head=edge.text("toEnd") != "none")
        curve, heads, middle = arrow_between(start, end)
        color, label = _color(edge.text("color")), self._label(edge.text("label"))
        return Edge(x=middle.real, y=middle.imag, line=line, color=color, label=label, curve=curve, heads=heads)

    def _link(self, text: str, target: LinkTarget) -> str:
        return element("a", self._label(text), href=target.href if len(text) < _LONGEST_ADDRESS else None)

    def _label(self, text: str) -> str:
        return marked_html(html.escape(shortened(text, _LONGEST_LABEL)), self._marker)

    def _html(self, markdown: str) -> str | None:
        """Renders a card's Markdown, or returns None if it is too long."""
        if len(markdown) > _MOST_CARD_BYTES:
            return None
        markup = marked_html(self._render(markdown), self._marker) or "<p></p>"
        return markup if len(markup.encode()) <= _MOST_CARD_BYTES else None


def _check_size(canvas: JsonObject) -> None:
    if len(canvas.array("nodes")) > _MOST_NODES or len(canvas.array("edges")) > _MOST_EDGES:
        raise InvalidInput(f"A canvas of over {_MOST_NODES:,} cards or {_MOST_EDGES:,} arrows is not drawn.")


def _boxes(nodes: Sequence[CanvasNode]) -> list[Box]:
    """Moves the nodes so that they start at the margin, and clamps them to sizes that a browser can lay out."""
    left = min((node.left for node in nodes), default=0)
    top = min((node.top for node in nodes), default=0)
    return [
        Box(
            x=_MARGIN + min(node.left - left, _FARTHEST),
            y=_MARGIN + min(node.top - top, _FARTHEST),
            width=_side(node.right - node.left),
            height=_side(node.bottom - node.top),
        )
        for node in nodes
    ]


def _side(length: float) -> float:
    return min(max(length, _SMALLEST_SIDE), _LARGEST_SIDE)


def _color(written: str) -> str | None:
    return written if _HEX_COLOR.fullmatch(written) else _PRESETS.get(written)
