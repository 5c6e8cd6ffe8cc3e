"""Changes the items of a YAML list that has a `- ` on each item, and keeps the lines of the items that stay."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from textwrap import dedent, indent
from typing import Any

import yaml

from pkb.changes.diffs import split_lines
from pkb.changes.editing.property_values import as_scalar
from pkb.formats.note.frontmatter import Positions, compose, scalar_value, value_of
from pkb.formats.text import with_line_ends

_FIRST_DASH = re.compile(r"(?:[ \t]*+(?:#[^\r\n]*+)?+[\r\n])*+(?P<margin> *)-\s")
"""Matches up to the dash of a list's first item, past any comments and blank lines."""


@dataclass
class _Item:
    above: str
    """The comments and blank lines between the previous item and this one."""
    lines: str


def with_new_items(block: str, old_values: list[Any], source: str, line_end: str) -> str | None:
    """Returns the lines `block`, changed to hold the list in the YAML `source`. None if they are no block list.

    An item that stays takes along the comments above it. Those above a removed item follow the last item that stayed.
    """
    first = _FIRST_DASH.match(block)
    old_items = _split_items(block)
    if not first or len(old_items) != len(old_values):
        return None
    new_items = _new_items(source)
    wanted = Counter(repr(value) for value, _ in new_items)  # Unlike `==`, `repr` tells 1 from true.
    staying: dict[str, list[_Item]] = defaultdict(list)
    top = previous = _Item("", "")
    for value, item in zip(map(repr, old_values), old_items, strict=True):
        if len(staying[value]) < wanted[value]:
            staying[value].append(item)
            previous = item
        else:
            previous.lines += item.above

    written = [top.lines]
    for value, lines in new_items:
        if same := staying[repr(value)]:
            item = same.pop(0)
            written.append(item.above + item.lines)
        else:
            written.append(with_line_ends(indent(lines, first["margin"]), line_end))
    return "".join(written)


def _split_items(block: str) -> list[_Item]:
    if not (first := _FIRST_DASH.match(block)):
        return []
    margin = first["margin"]
    items: list[_Item] = []
    above = ""
    for line in split_lines(block):
        is_comment = line.lstrip().startswith("#")
        is_inside_item = bool(items) and line.startswith(f"{margin} ")
        if line.startswith(f"{margin}-"):
            items.append(_Item(above, line))
            above = ""
        elif not line.strip() or (is_comment and not is_inside_item):
            above += line
        else:
            items[-1].lines += above + line
            above = ""
    return items


def _new_items(source: str) -> list[tuple[Any, str]]:
    """Returns the value of each item of a list in either style, and its lines in a block list without a margin."""
    root = compose(source)
    assert isinstance(root, yaml.SequenceNode)
    values = value_of(root)
    if not root.flow_style:
        return [(value, dedent(item.lines)) for value, item in zip(values, _split_items(source), strict=True)]
    positions = Positions(source)
    items = []
    for value, node in zip(values, root.value, strict=True):
        given = source[positions.offset(node.start_mark) : positions.offset(node.end_mark)]
        items.append((value, f"- {value if _is_plain_words(value) else given}\n"))
    return items


def _is_plain_words(value: Any) -> bool:
    """Whether a value needs none of the quotes that JSON has put around it."""
    if not (isinstance(value, str) and value[:1].isalpha()):
        return False
    return as_scalar(value) == value.strip() == scalar_value(value)
