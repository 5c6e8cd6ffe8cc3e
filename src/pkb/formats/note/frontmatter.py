"""Reads YAML frontmatter as Obsidian shows it, and keeps the position of every property."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import yaml

# The base loader leaves every scalar as text, so that `scalar_value` can decide its type.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_OPENING = re.compile(r"---[ \t]*(?:\r\n|\r|\n)")
_CLOSING = re.compile(r"[\r\n](?:---|\.\.\.)[ \t]*(?:\r\n|\r|\n|\Z)")
_YAML_LINE = re.compile(r"[^\r\n\x85\u2028\u2029]*(?:\r\n|.|\Z)", re.DOTALL)
"""A line as YAML counts them: it knows more line breaks than Markdown does."""
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?P<fraction>\.\d*[1-9]|\.0)?", re.ASCII)
"""A number that would be written back the same way, unlike `007`, `12.50` or one of 16 digits."""
_WITH_TRAILING_ZERO = re.compile(r"-?(?:0|[1-9]\d{0,14})\.\d+0", re.ASCII)
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}
# A template's {{date}} is a malformed mapping to YAML. Stand-ins of equal length make it plain text.
_PLACEHOLDER = re.compile(r"\{\{[^{}\r\n]*\}\}")
_TO_STAND_INS = str.maketrans("{}:,#[]", "\ue000\ue001\ue002\ue003\ue004\ue005\ue006")
_FROM_STAND_INS = {stand_in: plain for plain, stand_in in _TO_STAND_INS.items()}

# The patterns below match the frontmatter that `_plain_properties` reads without the YAML parser.
# Printable text that begins with a letter or digit and holds no `: ` or `#`, and the end of its line.
_WORDS = r"\w(?:[ !-\"$-9;-~\xa0-\u2027\u202a-\ud7ff\U00010000-\U0010ffff]++|:(?=\S))*+\r?\n"
# Printable text on one line, in quotes, with nothing to unescape.
_QUOTED = r"""(?:"[ !#-\[\]-~\w]*+"|'[ -&(-~\w]*+')"""
_BLOCK_LIST = rf"(?=(?P<indent>[ ]*)-)(?:(?P=indent)-[ ]{_WORDS})++"
_FLOW_LIST = r"\[\w[\w ./-]*+(?:,[ ]*+\w[\w ./-]*+)*+\]"
_PLAIN_PROPERTY = re.compile(
    rf"""
    (?P<key>\w[\w.:-]{{0,99}}):
    (?: [ ]+(?P<value>{_WORDS})                             # title: Roof repair
      | [ ]+(?P<enclosed>{_QUOTED}|{_FLOW_LIST})[ ]*\r?\n   # up: "[[House]]", or tags: [house, roof]
      | [ ]*\r?\n(?P<items>{_BLOCK_LIST})?                  # no value, or a list on the lines below
    )
    (?:\r?\n)*+""",
    re.VERBOSE,
)
_MAX_DEPTH = 50
_MAX_VALUES = 100_000
_MAX_UNCHECKED_LENGTH = 2000
"""YAML that is no longer than this cannot nest deeply enough to overflow the stack."""


class Numeral(str):
    """A number such as `12.50`, which stays text so that it is shown as it is written."""


class Positions:
    """Converts PyYAML's marks, which are a line and a column, to offsets in a text that has the YAML at `start`."""

    def __init__(self, source: str, start: int = 0) -> None:
        self._line_starts = list(accumulate(map(len, _YAML_LINE.findall(source)), initial=start))

    def offset(self, mark: Any) -> int:
        line_start = self._line_starts[min(mark.line, len(self._line_starts) - 1)]
        return min(line_start + int(mark.column), self._line_starts[-1])


@dataclass
class Frontmatter:
    """A note's frontmatter. `source` is its YAML, which is `text[start:end]`. The offsets are 0 if there is none."""

    source: str = ""
    start: int = 0
    end: int = 0
    body_start: int = 0
    properties: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None
    """Why the YAML could not be read, if so."""
    is_plain: bool = False
    """Whether it was simple enough to be read without the YAML parser."""

    @cached_property
    def root(self) -> yaml.MappingNode | None:
        """PyYAML's tree of nodes, which has the position of each key and value."""
        node = None if self.problem else compose(self.source)
        return node if isinstance(node, yaml.MappingNode) else None

    def get(self, *keys: str) -> Any:
        """Returns the value of the first of `keys` that is set. They are given in lower case, and match any case."""
        for key in keys:
            if (value := self._by_lower_key.get(key)) is not None:
                return value
        return None

    def slice_with(self, is_wanted: Callable[[str], bool]) -> "Frontmatter":
        """Returns a slice of the frontmatter that holds all wanted keys.

        Its `root` is quicker to parse than the whole.
        """
        lines = _PLAIN_PROPERTY.finditer(self.source) if self.is_plain else ()
        wanted = [found for found in lines if is_wanted(found["key"])]
        if not wanted:
            return Frontmatter() if self.is_plain else self
        start, end = wanted[0].start(), wanted[-1].end()
        return Frontmatter(self.source[start:end], self.start + start, self.start + end)

    def offset(self, mark: Any) -> int:
        """Returns the offset in the note's text of one of PyYAML's marks."""
        return self.positions.offset(mark)

    @cached_property
    def positions(self) -> Positions:
        return Positions(self.source, self.start)

    @cached_property
    def _by_lower_key(self) -> dict[str, Any]:
        return {key.lower(): value for key, value in self.properties.items()}


def read_frontmatter(text: str) -> Frontmatter:
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end() - 1)
    if not opening or not closing:
        return Frontmatter()
    start, end = opening.end(), closing.start() + 1
    found = Frontmatter(text[start:end], start, end, closing.end())
    if properties := _plain_properties(found.source):
        found.properties, found.is_plain = properties, True
        return found
    try:
        root = compose(found.source)
        if isinstance(root, yaml.MappingNode):
            found.properties, found.root = value_of(root), root
        elif root is not None:
            return Frontmatter()  # This is prose between two thematic breaks.
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 2}" if mark else ""  # PyYAML counts from 0, and from below the `---`.
        reason = getattr(error, "problem", None) or getattr(error, "reason", error)
        found.problem = f"The frontmatter is not valid YAML{where}: {reason}"
    return found


def _plain_properties(source: str) -> dict[str, Any] | None:
    """Reads frontmatter that is only words, quoted text and lists of words. Returns None for any other.

    Most frontmatter is of that kind, and this is faster than the YAML parser.
    """
    properties, position = dict[str, Any](), 0
    while found := _PLAIN_PROPERTY.match(source, position):
        key, value, enclosed, items, indent = found.groups()
        if items:
            properties[key] = [scalar_value(item[len(indent) + len("- ") :].rstrip(" ")) for item in items.splitlines()]
        elif enclosed and enclosed[0] == "[":
            properties[key] = [scalar_value(item.strip()) for item in enclosed[1:-1].split(",")]
        elif enclosed:
            properties[key] = enclosed[1:-1]
        else:
            properties[key] = scalar_value(value.rstrip(" \r\n")) if value else None
        position = found.end()
    return properties if position == len(source) else None


def compose(source: str) -> yaml.Node | None:
    """Parses YAML into nodes. Read scalars with `scalar_text` or `value_of`, which restore `{{placeholders}}`."""
    if "{{" in source:
        source = _PLACEHOLDER.sub(lambda match: match[0].translate(_TO_STAND_INS), source)
    if len(source) > _MAX_UNCHECKED_LENGTH:
        _check_depth(source)
    node: yaml.Node | None = yaml.compose(source, _LOADER)
    return node


def value_of(root: yaml.Node) -> Any:
    """Converts a node to JSON data. `01234`, `12:30` and `no` stay text, as they do in YAML 1.2."""
    values = 0

    def convert(node: yaml.Node, depth: int) -> Any:
        nonlocal values
        values += 1 + len(node.value) // 100  # An alias can repeat a long text too, so that counts as several.
        if depth > _MAX_DEPTH or values > _MAX_VALUES:
            raise yaml.YAMLError("it is nested too deeply, or too large once its aliases are expanded")
        if isinstance(node, yaml.ScalarNode):
            return _scalar(node)
        if isinstance(node, yaml.MappingNode):
            return {scalar_text(key): convert(value, depth + 1) for key, value in node.value}
        items = [convert(item, depth + 1) for item in node.value]
        return f"[[{items[0][0]}]]" if is_bare_wikilink(node) else items

    return convert(root, 0)


def scalar_text(node: yaml.Node) -> str:
    """Returns the text of a scalar node, or an empty string for any other node."""
    return _restore_placeholders(node.value) if isinstance(node, yaml.ScalarNode) else ""


def _scalar(node: yaml.ScalarNode) -> Any:
    text = _restore_placeholders(node.value)
    return text if node.style else scalar_value(text)


def scalar_value(text: str) -> Any:
    """Converts an unquoted scalar to a boolean, None or a number, if it spells one."""
    if len(text) <= len("false") and text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    if number := _NUMBER.fullmatch(text):
        return float(text) if number["fraction"] else int(text)
    return Numeral(text) if _WITH_TRAILING_ZERO.fullmatch(text) else text


def _restore_placeholders(text: str) -> str:
    return text.translate(_FROM_STAND_INS) if "\ue000" in text else text


def child_values(node: yaml.Node) -> list[yaml.Node]:
    """Returns the items of a sequence, or the values of a mapping."""
    if isinstance(node, yaml.MappingNode):
        return [value for _, value in node.value]
    return list(node.value)


def is_bare_wikilink(node: yaml.Node) -> bool:
    """Whether the node is an unquoted `[[Note]]`, which YAML takes for a list in a list."""
    for _ in range(2):
        if not (isinstance(node, yaml.SequenceNode) and node.flow_style and len(node.value) == 1):
            return False
        node = node.value[0]
    return isinstance(node, yaml.ScalarNode) and not node.style


def _check_depth(source: str) -> None:
    """Refuses deep nesting. PyYAML's composer in C recurses without a limit, and would crash the process."""
    depth = 0
    for event in yaml.parse(source, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > _MAX_DEPTH:
            raise yaml.YAMLError("it is nested too deeply")
