"""Edits the scalars in YAML without touching any other byte: quotes, escapes, folded lines and comments stay."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache

import yaml

from pkb.formats.note.frontmatter import Positions, child_values, compose, is_bare_wikilink, scalar_text, scalar_value
from pkb.formats.note.markdown import Span
from pkb.formats.replacements import Replacement, apply_replacements

_ANCHOR_AND_TAG = re.compile(r"(?:[&!]\S*+(?:\s++|#[^\r\n]*+)*+)*+")
"""The `&anchor` and `!tag` that may precede a scalar, with any comments after them."""
_OPENER = re.compile(r"""["']|[|>][^\r\n]*+|""")
"""A scalar's opening quote, the header line of a block scalar, or nothing for a plain one."""
_CHARACTER = {
    '"': re.compile(r"\\(?:x\w{2}|u\w{4}|U\w{8}|.)|\S", re.DOTALL),
    "'": re.compile(r"''|\S"),
}
"""How one visible character is spelled within each kind of quotes."""
_VISIBLE = re.compile(r"\S")
_RESOLVER = yaml.resolver.Resolver()


class YamlSource:
    """The text that some YAML was parsed from, which may be a whole note."""

    def __init__(self, text: str, positions: Positions) -> None:
        self._text = text
        self._positions = positions

    def span(self, node: yaml.Node) -> Span:
        return self._positions.offset(node.start_mark), self._positions.offset(node.end_mark)

    def in_source(self, node: yaml.ScalarNode, changes: Iterable[Replacement], *, in_flow: bool) -> list[Replacement]:
        """Translates replacements in a scalar's value to replacements in the text.

        A plain scalar is put in quotes only if it has to be. `in_flow` says whether it stands inside `[]` or `{}`.
        """
        changes = list(changes)
        if not changes:
            return []
        value = scalar_text(node)
        start, end = self._content(node)
        result = apply_replacements(value, changes)
        if not node.style and not _can_be_plain(result, in_flow):
            return [Replacement(start, end, _in_quotes(result))]
        visible = [character.start() for character in _VISIBLE.finditer(value)]
        spans = list(self._visible_spans(node.style, start, end))
        return [Replacement(*_span_of(change, visible, spans), _escaped(change.text, node.style)) for change in changes]

    def _content(self, node: yaml.ScalarNode) -> Span:
        """Returns the span of a scalar from after its anchor, tag and opening quote."""
        start, end = self.span(node)
        for opening in (_ANCHOR_AND_TAG, _OPENER):
            found = opening.match(self._text, start, end)
            start = found.end() if found else start
        return start, end

    def _visible_spans(self, style: str | None, start: int, end: int) -> Iterator[Span]:
        """Yields where each character of the value that is not white space is spelled.

        Folding and indenting change only white space, so these pair off with the visible characters of the value.
        """
        for spelled in _CHARACTER.get(style or "", _VISIBLE).finditer(self._text, start, end):
            is_escape = style == '"' and spelled[0].startswith("\\")
            if not is_escape or _unescaped(spelled[0]).strip():
                yield spelled.span()


def scalars_in(node: yaml.Node, in_flow: bool = False) -> Iterator[tuple[yaml.ScalarNode, bool]]:
    """Yields the scalars in a node, but not its keys, each with whether it stands inside `[]` or `{}`."""
    if isinstance(node, yaml.ScalarNode):
        yield node, in_flow
    elif isinstance(node, yaml.CollectionNode) and not is_bare_wikilink(node):
        for child in child_values(node):
            yield from scalars_in(child, bool(node.flow_style))


def _span_of(change: Replacement, visible: list[int], spans: list[Span]) -> Span:
    """Returns the span in the text of a change to the value. `visible[i]` in the value is spelled at `spans[i]`."""
    first, last = bisect_left(visible, change.start), bisect_left(visible, change.end) - 1
    (start, _), (_, end) = spans[first], spans[last]
    # White space at either end of the change reaches to the next visible character.
    if visible[first] > change.start and first > 0:
        _, start = spans[first - 1]
    if visible[last] < change.end - 1 and last + 1 < len(visible):
        end, _ = spans[last + 1]
    return start, end


def _unescaped(escape: str) -> str:
    return str(yaml.load(f'"{escape}"', yaml.BaseLoader))


def _escaped(text: str, style: str | None) -> str:
    if style == '"':
        return json.dumps(text, ensure_ascii=False)[1:-1]
    return text.replace("'", "''") if style == "'" else text


def _in_quotes(value: str) -> str:
    """Quotes a value as Obsidian does: with double quotes, unless it holds one."""
    style = "'" if '"' in value and "\n" not in value else '"'
    return style + _escaped(value, style) + style


@lru_cache(maxsize=256)
def _can_be_plain(value: str, in_flow: bool) -> bool:
    """Whether the value is read back as that same text without quotes, even by programs that take `no` for false."""
    tag = _RESOLVER.resolve(yaml.ScalarNode, value, (True, False))  # type: ignore[no-untyped-call]
    if tag != _RESOLVER.DEFAULT_SCALAR_TAG or not isinstance(scalar_value(value), str):
        return False
    try:
        root = compose(f"[{value}]" if in_flow else f"- {value}")
    except yaml.YAMLError:
        return False
    return root is not None and [scalar_text(item) for item in root.value] == [value]
