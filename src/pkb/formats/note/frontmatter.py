"""YAML frontmatter, read as Obsidian shows it, with the position of every property."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import yaml

# The base loader guesses no types, which `typed` does.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_OPENING = re.compile(r"---[ \t]*(?:\r\n|\r|\n)")
_CLOSING = re.compile(r"[\r\n](?:---|\.\.\.)[ \t]*(?:\r\n|\r|\n|\Z)")
_YAML_LINE = re.compile(r"[^\r\n\x85\u2028\u2029]*(?:\r\n|.|\Z)", re.DOTALL)
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(\.\d*[1-9]|\.0)?", re.ASCII)
_WITH_TRAILING_ZERO = re.compile(r"-?(?:0|[1-9]\d{0,14})\.\d+0", re.ASCII)
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}
# A template's {{date}} is a malformed mapping to YAML. Stand-ins of equal length make it plain text.
_PLACEHOLDER = re.compile(r"\{\{[^{}\r\n]*\}\}")
_HIDE = str.maketrans("{}:,#[]", "\ue000\ue001\ue002\ue003\ue004\ue005\ue006")
_REVEAL = {hidden: plain for plain, hidden in _HIDE.items()}
# Printable text that begins with a letter or digit and holds no `: ` or `#`.
_WORDS = r"\w(?:[ !-\"$-9;-~\xa0-\u2027\u202a-\ud7ff\U00010000-\U0010ffff]++|:(?=\S))*+\r?\n"
# Printable text on one line, in quotes, with nothing to unescape.
_QUOTED = r"""(?:"[ !#-\[\]-~\w]*+"|'[ -&(-~\w]*+')"""
_LIST = rf"(?=(?P<indent> *)-)(?:(?P=indent)- {_WORDS})++"
_FLOW_LIST = r"\[\w[\w ./-]*+(?:, *+\w[\w ./-]*+)*+\]"
_PLAIN_VALUE = rf" +({_WORDS})| +({_QUOTED}|{_FLOW_LIST}) *\r?\n| *\r?\n({_LIST})?"
_PLAIN_PROPERTY = re.compile(rf"(\w[\w.:-]{{0,99}}):(?:{_PLAIN_VALUE})(?:\r?\n)*+")
_MOST_DEPTH = 50
_MOST_VALUES = 100_000


class Numeral(str):
    """A number such as `12.50`, which stays text so that it is shown as it is written."""


class Positions:
    """Where the marks of some YAML are, in a text that has it from `start` on."""

    def __init__(self, source: str, start: int = 0) -> None:
        self._line_starts = list(accumulate(map(len, _YAML_LINE.findall(source)), initial=start))

    def offset(self, mark: Any) -> int:
        line_start = self._line_starts[min(mark.line, len(self._line_starts) - 1)]
        return min(line_start + int(mark.column), self._line_starts[-1])


@dataclass
class Frontmatter:
    """`start:end` is the YAML in the note's text. All three offsets are 0 where there is none."""

    source: str = ""
    start: int = 0
    end: int = 0
    body_start: int = 0
    properties: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None
    is_plain: bool = False
    """Whether it was read without the parser."""

    @cached_property
    def root(self) -> yaml.MappingNode | None:
        node = None if self.problem else compose(self.source)
        return node if isinstance(node, yaml.MappingNode) else None

    def get(self, *keys: str) -> Any:
        """The value of the first of `keys` that is set, in any letter case."""
        for key in keys:
            if (value := self._by_lower_key.get(key)) is not None:
                return value
        return None

    def around(self, is_wanted: Callable[[str], bool]) -> "Frontmatter":
        """A part with all the wanted keys, whose `root` is quicker to make than that of the whole."""
        lines = _PLAIN_PROPERTY.finditer(self.source) if self.is_plain else ()
        wanted = [found for found in lines if is_wanted(found[1])]
        if not wanted:
            return Frontmatter() if self.is_plain else self
        start, end = wanted[0].start(), wanted[-1].end()
        return Frontmatter(self.source[start:end], self.start + start, self.start + end)

    def offset(self, mark: Any) -> int:
        """Where a YAML position is in the note's text."""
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
            return Frontmatter()  # prose between two rules
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 2}" if mark else ""
        reason = getattr(error, "problem", None) or getattr(error, "reason", error)
        found.problem = f"The frontmatter is not valid YAML{where}: {reason}"
    return found


def _plain_properties(source: str) -> dict[str, Any] | None:
    """Most frontmatter is only words, quoted text and lists of words, which need no parser. None for any other."""
    properties, position = dict[str, Any](), 0
    while found := _PLAIN_PROPERTY.match(source, position):
        key, value, enclosed, items, indent = found.groups()
        if items:
            properties[key] = [typed(item[len(indent) + 2 :].rstrip(" ")) for item in items.splitlines()]
        elif enclosed:
            inside = enclosed[1:-1]
            properties[key] = [typed(item.strip()) for item in inside.split(",")] if enclosed[0] == "[" else inside
        else:
            properties[key] = typed(value.rstrip(" \r\n")) if value else None
        position = found.end()
    return properties if position == len(source) else None


def compose(source: str) -> yaml.Node | None:
    if "{{" in source:
        source = _PLACEHOLDER.sub(lambda match: match[0].translate(_HIDE), source)
    if len(source) > 2000:
        _check_depth(source)
    node: yaml.Node | None = yaml.compose(source, _LOADER)
    return node


def value_of(root: yaml.Node) -> Any:
    """A node as JSON data. `01234`, `12:30` and `no` stay text, as they do in YAML 1.2."""
    values = 0

    def convert(node: yaml.Node, depth: int) -> Any:
        nonlocal values
        values += 1 + len(node.value) // 100  # An alias can repeat a long text, too.
        if depth > _MOST_DEPTH or values > _MOST_VALUES:
            raise yaml.YAMLError("it is nested too deeply, or too large once its aliases are expanded")
        if isinstance(node, yaml.ScalarNode):
            return _scalar(node)
        if isinstance(node, yaml.MappingNode):
            return {key_text(key): convert(value, depth + 1) for key, value in node.value}
        items = [convert(item, depth + 1) for item in node.value]
        return f"[[{items[0][0]}]]" if is_bare_wikilink(node) else items

    return convert(root, 0)


def key_text(key: yaml.Node) -> str:
    return _revealed(key.value) if isinstance(key, yaml.ScalarNode) else ""


def _scalar(node: yaml.ScalarNode) -> Any:
    text = _revealed(node.value)
    return text if node.style else typed(text)


def typed(text: str) -> Any:
    if len(text) < 6 and text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return Numeral(text) if _WITH_TRAILING_ZERO.fullmatch(text) else text


def _revealed(text: str) -> str:
    return text.translate(_REVEAL) if "\ue000" in text else text


def is_bare_wikilink(node: yaml.Node) -> bool:
    """An unquoted `[[Note]]`, which YAML takes for a list in a list."""
    for _ in range(2):
        if not (isinstance(node, yaml.SequenceNode) and node.flow_style and len(node.value) == 1):
            return False
        node = node.value[0]
    return isinstance(node, yaml.ScalarNode) and not node.style


def _check_depth(source: str) -> None:
    """The C composer recurses without a limit, and would take the process down."""
    depth = 0
    for event in yaml.parse(source, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MOST_DEPTH:
            raise yaml.YAMLError("it is nested too deeply")
