"""Properties in a note's text: Dataview's `key:: value`, `[key:: value]` and `(key:: value)`. Logseq has the first."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pkb.formats.note.frontmatter import typed
from pkb.formats.note.markdown import Span, within

# Dataview takes any `::`. Here a name must not follow it at once, or `std::vector` would be a field.
_SEPARATOR = r"::(?<!:::)(?=\s|\Z|\[\[|#|(?<=[^\W\d]::)\d)"
_IN_ANY_FIELD = re.compile(r"::(?:(?<!:::)(?=\s|\Z|\[\[|#|\d)|(?=[^\[\]\r\n]{1,200}+\](?![(\]])))")
_KEY = r"[*_~]{0,3}+(?P<key>(?:[\w ./-]|[^\0-\x7f]){1,100}+)[*~]{0,3}+"
_IN_BRACKETS = r"(?:[^\[\]]|\[(?:[^\[\]]|\[[^\[\]]*+\])*+\])*+"
_IN_PARENTHESES = r"(?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+"
_ENCLOSED = (
    re.compile(rf"\[(?<![\[\\]\[){_KEY}(?P<separator>::)(?P<value>{_IN_BRACKETS})\](?!\()"),
    re.compile(rf"\({_KEY}(?P<separator>{_SEPARATOR})(?P<value>{_IN_PARENTHESES})\)"),
)
_LINE_START = r"[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++(?:\[.\] )?)?+(?:%% *+)?"
_WHOLE_LINE = re.compile(rf"{_LINE_START}{_KEY}(?P<separator>{_SEPARATOR})(?P<value>(?:[^%]|%(?!%))*+)")
_REST_OF_LINE = re.compile(r"[^\r\n]*+")


class Field(NamedTuple):
    key: str
    value: str
    start: int
    """Of its key."""


def inline_fields(text: str, start: int, code: list[Span]) -> Iterator[Field]:
    for line in _lines_with_separator(text, start):
        enclosed = [match for form in _ENCLOSED for match in form.finditer(text, *line)]
        whole = None if enclosed else _WHOLE_LINE.match(text, *line)
        for match in [whole] if whole else sorted(enclosed, key=re.Match.start):
            key = match["key"].strip().rstrip("_")
            if key and not within(code, match.start("separator")):
                yield Field(key, match["value"].strip(), text.index(key, match.start("key")))


def with_fields(properties: Mapping[str, Any], fields: Iterable[Field]) -> dict[str, Any]:
    """A key that is given several values has a list of them."""
    written: dict[str, dict[str, None]] = defaultdict(dict)
    for key, value, _ in fields:
        written[key][value] = None
    merged = dict(properties)
    for key, texts in written.items():
        known = properties.get(key)
        values = known if isinstance(known, list) else [] if known is None else [known]
        present = set(map(repr, [None, *values]))
        added = [value for value in map(typed, texts) if repr(value) not in present]
        if added or key not in properties:
            merged[key] = _one_or_all([*values, *added])
    return merged


def _one_or_all(values: list[Any]) -> Any:
    return values if len(values) > 1 else next(iter(values), None)


def _lines_with_separator(text: str, position: int) -> Iterator[Span]:
    while found := _IN_ANY_FIELD.search(text, position):
        line_start = max(position, *(text.rfind(end, position, found.start()) + 1 for end in "\r\n"))
        rest = _REST_OF_LINE.match(text, found.end())
        assert rest
        position = rest.end()
        yield line_start, position
