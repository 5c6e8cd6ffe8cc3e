"""Finds Dataview's inline fields: `key:: value`, `[key:: value]` and `(key:: value)`.

Logseq also has the first kind.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pkb.formats.note.frontmatter import scalar_value
from pkb.formats.note.markdown import Span, within

# Dataview takes any `::`. Here no name may follow it at once, or `std::vector` would be a field.
_SEPARATOR = r"::(?<!:::)(?=\s|\Z|\[\[|#|(?<=[^\W\d]::)\d)"
_POSSIBLE_SEPARATOR = re.compile(r"::(?:(?<!:::)(?=\s|\Z|\[\[|#|\d)|(?=[^\[\]\r\n]{1,200}+\](?![(\]])))")
"""A quick search for the lines on which the slower patterns below may match."""
_KEY = r"[*_~]{0,3}+(?P<key>(?:[\w ./-]|[^\0-\x7f]){1,100}+)[*~]{0,3}+"
"""A key, which may be emphasized: `**Due date**`."""
# A value may hold two more levels of brackets, as in `[up:: [[House]]]`.
_IN_BRACKETS = r"(?:[^\[\]]|\[(?:[^\[\]]|\[[^\[\]]*+\])*+\])*+"
_IN_PARENTHESES = r"(?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+"
_ENCLOSED = (
    re.compile(rf"\[(?<![\[\\]\[){_KEY}(?P<separator>::)(?P<value>{_IN_BRACKETS})\](?!\()"),
    re.compile(rf"\({_KEY}(?P<separator>{_SEPARATOR})(?P<value>{_IN_PARENTHESES})\)"),
)
_LINE_START = r"[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++(?:\[.\] )?)?+(?:%% *+)?"
"""What may precede a key on its line: quote markers, a list marker with its checkbox, and the start of a comment."""
_WHOLE_LINE = re.compile(rf"{_LINE_START}{_KEY}(?P<separator>{_SEPARATOR})(?P<value>(?:[^%]|%(?!%))*+)")
_REST_OF_LINE = re.compile(r"[^\r\n]*+")


class InlineField(NamedTuple):
    key: str
    value: str
    start: int
    """The offset of the key."""


def inline_fields(text: str, start: int, code: list[Span]) -> Iterator[InlineField]:
    for line in _lines_with_separator(text, start):
        matches = [match for form in _ENCLOSED for match in form.finditer(text, *line)]
        matches.sort(key=re.Match.start)
        if not matches and (whole := _WHOLE_LINE.match(text, *line)):
            matches = [whole]
        for match in matches:
            key = match["key"].strip().rstrip("_")
            if key and not within(code, match.start("separator")):
                yield InlineField(key, match["value"].strip(), text.index(key, match.start("key")))


def with_fields(properties: Mapping[str, Any], fields: Iterable[InlineField]) -> dict[str, Any]:
    """Returns the properties with the fields added. A key that has several distinct values gets a list of them."""
    written: dict[str, dict[str, None]] = defaultdict(dict)
    for key, value, _ in fields:
        written[key][value] = None
    merged = dict(properties)
    for key, texts in written.items():
        values = _as_list(properties.get(key))
        present = set(map(repr, [None, *values]))  # Values may be unhashable, and 1 must differ from true.
        added = [value for value in map(scalar_value, texts) if repr(value) not in present]
        if added or key not in properties:
            merged[key] = _one_or_all([*values, *added])
    return merged


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _one_or_all(values: list[Any]) -> Any:
    return values if len(values) > 1 else next(iter(values), None)


def _lines_with_separator(text: str, position: int) -> Iterator[Span]:
    while found := _POSSIBLE_SEPARATOR.search(text, position):
        line_start = max(position, *(text.rfind(end, position, found.start()) + 1 for end in "\r\n"))
        rest = _REST_OF_LINE.match(text, found.end())
        assert rest
        position = rest.end()
        yield line_start, position
