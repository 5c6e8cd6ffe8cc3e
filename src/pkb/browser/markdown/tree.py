"""The parser's events as a tree, which holds one stretch of the text and the blocks around it."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import pyromark

from pkb.browser.markdown.meanings import HighlightMark, Tag, WikiLink
from pkb.browser.markdown.source import Source, StandIn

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
    """The parser's name for it, or `Document`, `Highlight` or `StandIn`."""
    start: int
    end: int
    value: Any = None
    """What the parser says about it, such as its text or a link's address."""
    children: list["Node"] = field(default_factory=list)
    skipped: int = 0
    """How many of its children come before the stretch."""
    is_kept: bool = False
    """Whether it is there whole, in whichever stretch of its table."""

    @cached_property
    def direction(self) -> str | None:
        """That of its first letter outside code."""
        if self.kind == "CodeBlock":
            return None
        if letter := _LETTER.search(self._own_words):
            return "rtl" if unicodedata.bidirectional(letter[0]) in ("R", "AL") else "ltr"
        return direction_of(self.children)

    @property
    def meaning(self) -> object:
        return self.value.meaning if self.kind == "StandIn" else None

    @property
    def _own_words(self) -> str:
        match self.meaning:
            case WikiLink(is_embed=False) as link:
                return link.label or link.name
            case Tag(name):
                return name
        return self.value if self.kind == "Text" else ""


def direction_of(nodes: list[Node]) -> str | None:
    return next((node.direction for node in nodes if node.direction), None)


def parse(source: Source, start: int, end: int, deepest: int) -> Node:
    """Levels beyond `deepest` are left out, and their content stays."""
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
        is_kept = node.is_kept = node.end <= head_end
        if not is_kept and node.start < start and node.end <= start:
            parent.skipped += 1
            skip_to = node.end
        elif not is_kept and node.start >= end and node.end > end:
            break
        elif "Start" not in event:
            parent.children.append(node if is_kept else _clipped(node, source, start, end))
        elif node.kind == "Item" and parent.kind != "List":
            parent.children.append(Node("HardBreak", node.start, node.start))
            open_nodes.append(parent)
        elif node.kind in _NESTING and len(open_nodes) > deepest:
            open_nodes.append(parent)
        else:
            parent.children.append(node)
            open_nodes.append(node)
    _refine(root, source)
    return root


def _may_be_head(node: Node, parent: Node) -> bool:
    """A table's first row may take the place of an empty head."""
    is_first_row = node.kind == "TableRow" and len(parent.children) == 1 and not parent.skipped
    return node.kind == "TableHead" or (is_first_row and node.end - node.start <= _MOST_HEAD_BYTES)


def _without_rows(data: bytes) -> bytes:
    """The middle of each long table becomes one cell of the same length, which saves millions of events."""
    return _MANY_ROWS.sub(lambda rows: rows[1] + b"x" * (len(rows[2]) - 2) + b"\n|", data)


def _node(event: Any, where: dict[str, int]) -> Node:
    """An event is a name, or a name with a value, and either may be inside `Start`."""
    if "Start" in event:
        event = event["Start"]
    kind, value = (event, None) if isinstance(event, str) else next(iter(event.items()))
    return Node(kind, where["start"], where["end"], value)


def _clipped(leaf: Node, source: Source, start: int, end: int) -> Node:
    if leaf.start >= start and leaf.end <= end:
        return leaf
    start, end = max(start, leaf.start), min(end, leaf.end)
    return Node("Code" if leaf.kind == "Code" else "Text", start, end, source.data[start:end].decode())


def _refine(node: Node, source: Source) -> None:
    """Joins adjacent texts, takes the stand-ins out of them, and pairs the marks of highlights."""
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


def _kind_of(part: str | StandIn) -> str:
    return "Text" if isinstance(part, str) else "StandIn"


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
