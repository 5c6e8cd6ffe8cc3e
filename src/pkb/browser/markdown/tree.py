"""Builds a syntax tree from the parser's events, for one span of a text and the blocks that enclose it."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import pyromark

from pkb.browser.markdown.source import MarkdownSource, Placeholder
from pkb.browser.markdown.tokens import Hashtag, HighlightMark, WikiLink

_PARSER = pyromark.Markdown(
    options=pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_FOOTNOTES
)
_MANY_ROWS = re.compile(rb"(\n\|(?:[^\n]*+\n\|){5})((?:[^\n]*+\n\|){50,}+)")
_MOST_HEAD_BYTES = 4000
_LETTER = re.compile(r"[^\W\d_]")
_LITERAL_BLOCKS = ("CodeBlock", "HtmlBlock")
BLOCKS = {*_LITERAL_BLOCKS, "Paragraph", "Heading", "BlockQuote", "List", "Table", "Rule", "FootnoteDefinition"}
_NESTING = ("BlockQuote", "List", "FootnoteDefinition", "Emphasis", "Strong", "Strikethrough", "Image")


@dataclass
class Node:
    kind: str
    """The parser's name for the node, or one of pkb's own: `Document`, `Highlight` or `Placeholder`."""
    start: int
    end: int
    value: Any = None
    """What the parser says about the node, such as its text or a link's address."""
    children: list["Node"] = field(default_factory=list)
    skipped: int = 0
    """How many children were left out because they come before the span."""
    is_header: bool = False
    """Whether the node belongs to a table's header, which is kept whole in every part of the table."""

    @cached_property
    def direction(self) -> str | None:
        """The text direction of the node's first letter outside code."""
        if self.kind == "CodeBlock":
            return None
        if letter := _LETTER.search(self._own_words):
            return "rtl" if unicodedata.bidirectional(letter[0]) in ("R", "AL") else "ltr"
        return direction_of(self.children)

    @property
    def meaning(self) -> object:
        return self.value.meaning if self.kind == "Placeholder" else None

    @property
    def _own_words(self) -> str:
        match self.meaning:
            case WikiLink(is_embed=False) as link:
                return link.label or link.name
            case Hashtag(name):
                return name
        return self.value if self.kind == "Text" else ""


def direction_of(nodes: list[Node]) -> str | None:
    return next((node.direction for node in nodes if node.direction), None)


def parse(source: MarkdownSource, start: int, end: int, max_depth: int) -> Node:
    """Returns the tree of a span. Below the depth `max_depth`, nesting is flattened and the content is kept."""
    root = Node("Document", 0, len(source.data))
    open_nodes = [root]
    skip_to = head_end = -1
    data = _without_rows(source.data[:start]) + source.data[start:end] + _without_rows(source.data[end:])
    events: Any = _PARSER.events_with_range(data.decode())
    for event, where in events:
        if where["end"] <= skip_to:
            continue
        if "End" in event:
            open_nodes.pop()
            continue
        node, parent = _node(event, where), open_nodes[-1]
        if _may_be_head(node, parent):
            head_end = node.end
        is_header = node.is_header = node.end <= head_end
        if not is_header and node.start < start and node.end <= start:
            parent.skipped += 1
            skip_to = node.end
        elif not is_header and node.start >= end and node.end > end:
            break
        elif "Start" not in event:
            parent.children.append(node if is_header else _clipped(node, source, start, end))
        elif node.kind == "Item" and parent.kind != "List":  # Its list was flattened.
            parent.children.append(Node("HardBreak", node.start, node.start))
            open_nodes.append(parent)
        elif node.kind in _NESTING and len(open_nodes) > max_depth:
            open_nodes.append(parent)  # The parent takes the node's children, until the node's `End`.
        else:
            parent.children.append(node)
            open_nodes.append(node)
    _refine(root, source)
    return root


def _may_be_head(node: Node, parent: Node) -> bool:
    """Whether a node is a table's header, or its first row, which may take the place of an empty header."""
    is_first_row = node.kind == "TableRow" and len(parent.children) == 1 and not parent.skipped
    return node.kind == "TableHead" or (is_first_row and node.end - node.start <= _MOST_HEAD_BYTES)


def _without_rows(data: bytes) -> bytes:
    """Replaces the middle of each long table with one cell of the same length, which saves millions of events."""
    return _MANY_ROWS.sub(lambda rows: rows[1] + b"x" * (len(rows[2]) - 2) + b"\n|", data)


def _node(event: Any, where: dict[str, int]) -> Node:
    """Converts an event, which is a name or `{name: value}`, and may be wrapped in `{"Start": ...}`."""
    if "Start" in event:
        event = event["Start"]
    kind, value = (event, None) if isinstance(event, str) else next(iter(event.items()))
    return Node(kind, where["start"], where["end"], value)


def _clipped(leaf: Node, source: MarkdownSource, start: int, end: int) -> Node:
    if leaf.start >= start and leaf.end <= end:
        return leaf
    start, end = max(start, leaf.start), min(end, leaf.end)
    return Node("Code" if leaf.kind == "Code" else "Text", start, end, source.data[start:end].decode())


def _refine(node: Node, source: MarkdownSource) -> None:
    """Joins adjacent texts, splits the placeholders out of them, and pairs the marks of highlights."""
    if node.kind in _LITERAL_BLOCKS:
        return
    children = []
    for is_text, group in groupby(node.children, lambda child: child.kind == "Text"):
        run = list(group)
        if is_text:
            parts = source.split("".join(text.value for text in run))
            children += [Node(_kind_of(part), run[0].start, run[-1].end, part) for part in parts]
        else:
            children += run
            for child in run:
                _refine(child, source)
    node.children = _with_highlights(children)


def _kind_of(part: str | Placeholder) -> str:
    return "Text" if isinstance(part, str) else "Placeholder"


def _with_highlights(siblings: list[Node]) -> list[Node]:
    paired: list[Node] = []
    opener = None
    for node in siblings:
        mark = node.meaning
        if isinstance(mark, HighlightMark) and mark.can_close and opener is not None:
            paired[opener:] = [Node("Highlight", paired[opener].start, node.end, children=paired[opener + 1 :])]
            opener = None
            continue
        if isinstance(mark, HighlightMark) and mark.can_open:
            opener = len(paired)
        elif node.kind in BLOCKS:
            opener = None
        paired.append(node)
    return paired
