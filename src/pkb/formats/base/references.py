"""The places where an expression names a file, a folder, a tag or a property."""

import re
from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from pkb.errors import InvalidInput
from pkb.formats.base.early_syntax import modernised
from pkb.formats.base.places import PLACE_FIELDS
from pkb.formats.base.syntax import (
    Binary,
    Call,
    ListLiteral,
    Literal,
    Member,
    Name,
    Node,
    ObjectLiteral,
    RegexLiteral,
    Unary,
    escaped,
    is_name,
    parse,
    string_offsets,
)
from pkb.formats.note.tags import TAG_KEYS
from pkb.formats.replacements import Replacement

_WIKILINK = re.compile(r"!?\[\[ *+(?P<name>[^\[\]|#]*[^\[\]|# ]) *+(?:[#|].*)?\]\]")
_WHOLE = re.compile(r"(?P<name>.+)", re.DOTALL)
_SCOPES = ("this", "file", "note", "formula")
_KEYWORDS = (*_SCOPES, "value", "index", "acc", "values")
_CONTAINS = ("contains", "containsall", "containsany")
_TESTS = dict.fromkeys(_CONTAINS, "contains") | {"startswith": "startsWith", "endswith": "endsWith"}
_KEEPING_ITEMS = ("filter", "flat", "reverse", "slice", "sort", "unique")


class Role(Enum):
    LINK = auto()
    """The target of a link."""
    FOLDER = auto()
    PLACE = auto()
    """A text that a file's name, path or folder is tested against."""
    TAG = auto()
    PROPERTY = auto()
    VALUE = auto()
    """A text that a property is tested against. A link in the property equals its target."""
    UNKNOWN = auto()
    """A pattern, a part of a computed name, or an expression that cannot be read. It may name anything."""


_NAME_WITHIN = {
    Role.LINK: re.compile(r" *+(?P<name>[^#]*[^# ]).*"),
    Role.FOLDER: re.compile(r"/*+(?P<name>.*[^/])/*+"),
    Role.TAG: re.compile(r"#?(?P<name>.+)"),
}


class Reference(NamedTuple):
    role: Role
    name: str
    respell: Callable[[str], Replacement]
    """Gives what puts another name in its place."""
    field: str = ""
    """Of a `PLACE`, as in `file.path`."""
    test: str = "=="
    """Of a `PLACE` or a `VALUE`: `==`, `contains`, `startsWith` or `endsWith`."""


class _Use(NamedTuple):
    """What a text would stand for, in some place of an expression."""

    role: Role | None = None
    field: str = ""
    test: str = "=="


_Variables = Mapping[str, Node | None]
"""With the list whose items each stands for, where that is known."""


def references_in(source: str, variables: tuple[str, ...] = ()) -> list[Reference]:
    try:
        return list(_Search(source, dict.fromkeys(variables)).within(parse(source), _Use()))
    except (InvalidInput, RecursionError):
        return [unknown(source)]


def references_in_text(text: str, role: Role | None) -> list[Reference]:
    """Of a text that stands in that role. A wikilink is a link wherever it stands."""
    if found := _WIKILINK.fullmatch(text):
        role = Role.LINK
    elif role:
        found = _NAME_WITHIN.get(role, _WHOLE).fullmatch(text)
    return [Reference(role, found["name"], partial(Replacement, *found.span("name")))] if role and found else []


def unknown(text: str) -> Reference:
    return Reference(Role.UNKNOWN, text, partial(Replacement, 0, len(text)))


class _Search:
    def __init__(self, source: str, variables: _Variables) -> None:
        self._source = source
        self._variables = variables

    def within(self, node: Node, use: _Use) -> Iterator[Reference]:
        if key := self._property_key(node):
            yield self._property(key)
        match node:
            case Literal(str()):
                yield from self._string(node, use)
            case RegexLiteral(pattern):
                yield unknown(pattern)
            case ListLiteral(items):
                yield from self._each(items, use)
            case ObjectLiteral(entries):
                yield from self._each(list(entries.values()), _Use())
            case Member(subject, Literal()):
                yield from self.within(subject, _Use())
            case Member(subject, computed):
                yield from self._each([subject, computed], _Use(Role.UNKNOWN))
            case Call(None):
                yield from self._function(node, use)
            case Call():
                yield from self._method(node)
            case Unary(_, operand):
                yield from self.within(operand, _Use())
            case Binary("==" | "!=", left, right):
                yield from self.within(left, self._against(right, "=="))
                yield from self.within(right, self._against(left, "=="))
            case Binary(operator, left, right):
                is_computed_name = operator == "+" and use.role not in (None, Role.VALUE)
                yield from self._each([left, right], _Use(Role.UNKNOWN if is_computed_name else None))

    def _each(self, nodes: list[Node], use: _Use) -> Iterator[Reference]:
        for node in nodes:
            yield from self.within(node, use)

    def _function(self, call: Call, use: _Use) -> Iterator[Reference]:
        name, first, rest = call.name.lower(), call.arguments[:1], call.arguments[1:]
        if modern := modernised(call):
            yield from self.within(modern, use)
        elif name in ("link", "file", "image"):
            yield from self._each(first, _Use(Role.LINK))
            yield from self._each(rest, _Use())
        elif name == "if":
            yield from self._each(first, _Use())
            yield from self._each(rest, use)
        elif name == "list":
            yield from self._each(call.arguments, use)
        else:
            yield from self._each(call.arguments, _Use(Role.UNKNOWN if name == "html" else None))

    def _method(self, call: Call) -> Iterator[Reference]:
        assert call.subject
        name = call.name.lower()
        is_choice = name in _CONTAINS and isinstance(call.subject, ListLiteral) and call.arguments
        yield from self.within(call.subject, self._against(call.arguments[0], "==") if is_choice else _Use())
        if name in ("filter", "map", "reduce"):
            variables = {**self._variables, "value": self._origin(call.subject), "index": None}
            loop = _Search(self._source, variables | {"acc": None} if name == "reduce" else variables)
            yield from loop._each(call.arguments[:1], _Use())
            yield from self._each(call.arguments[1:], _Use())
        else:
            yield from self._each(call.arguments, self._of_arguments(call.subject, name))

    def _of_arguments(self, subject: Node, method: str) -> _Use:
        match method:
            case "haslink" | "linksto":
                return _Use(Role.LINK)
            case "infolder":
                return _Use(Role.FOLDER)
            case "hastag":
                return _Use(Role.TAG)
            case "hasproperty":
                return _Use(Role.PROPERTY)
        return self._against(subject, _TESTS[method]) if method in _TESTS else _Use()

    def _against(self, tested: Node, test: str) -> _Use:
        """What a text stands for, if `tested` is compared with it."""
        origin = self._origin(tested)
        field = self._file_field(origin)
        key = self._property_key(origin)
        if field == "tags" or (key and _text_of(key).lower() in TAG_KEYS):
            is_whole_tag = test == "==" or (test == "contains" and not self._is_item(tested))
            return _Use(Role.TAG if is_whole_tag else Role.UNKNOWN)
        if field in PLACE_FIELDS and origin is tested:
            return _Use(Role.PLACE, field, test)
        if field == "file":
            return _Use(Role.PLACE, "path", test)
        if key or field in ("links", "embeds", "backlinks"):
            return _Use(Role.VALUE, test=test)
        return _Use(Role.UNKNOWN)

    def _origin(self, node: Node) -> Node:
        """The property or the field that its value, or each of its items, is taken from unchanged."""
        match node:
            case Name(name) if items := self._variables.get(name):
                return items
            case Call(None, "list", [inner]) | Member(inner, Literal(float())):
                return self._origin(inner)
            case Call(subject, name) if subject and name in _KEEPING_ITEMS:
                return self._origin(subject)
        return node

    def _is_item(self, node: Node) -> bool:
        match node:
            case Member(_, Literal(float())):
                return True
        return isinstance(node, Name) and node.name in self._variables

    def _file_field(self, node: Node) -> str | None:
        match node:
            case Name("file" | "this") | Member(Name("this"), Literal("file")):
                return "file"
            case Member(subject, Literal(str(name))) if self._is_file(subject) and not self._property_key(node):
                return name.lower()
        return None

    def _is_file(self, node: Node) -> bool:
        return node.name.lower() in ("file", "asfile") if isinstance(node, Call) else self._file_field(node) == "file"

    def _property_key(self, node: Node) -> Name | Literal | None:
        """Where it spells the name of the property that it reads."""
        match node:
            case Name(name) if name not in _SCOPES and name not in self._variables:
                return node
            case Member(Name("this"), Literal(str(name)) as key) if name not in _SCOPES:
                return key
            case Member(Name("note") | Member(Name("this"), Literal("note")), Literal(str()) as key):
                return key
            case Member(Member(owner, Literal("properties")), Literal(str()) as key) if not self._property_key(owner):
                return key
        return None

    def _property(self, key: Name | Literal) -> Reference:
        return Reference(Role.PROPERTY, _text_of(key), partial(self._respell_property, key))

    def _respell_property(self, key: Name | Literal, name: str) -> Replacement:
        start, end = key.span
        if isinstance(key, Literal) and self._source[start] != ".":
            return Replacement(start + 1, end - 1, escaped(name, self._source[start]))
        if is_name(name) and name not in _KEYWORDS:
            return Replacement(end - len(_text_of(key)), end, name)
        in_brackets = '["' + escaped(name, '"') + '"]'
        is_of_this = name in _SCOPES and self._source[:start].rstrip().endswith("this")
        scope = "note" if isinstance(key, Name) else ".note" if is_of_this else ""
        return Replacement(start, end, scope + in_brackets)

    def _string(self, string: Literal, use: _Use) -> Iterator[Reference]:
        for reference in references_in_text(_text_of(string), use.role):
            respell = partial(self._respell_string, string, reference)
            yield reference._replace(respell=respell, field=use.field, test=use.test)

    def _respell_string(self, string: Literal, reference: Reference, name: str) -> Replacement:
        offsets = string_offsets(self._source, string)
        start, end, _ = reference.respell(name)
        return Replacement(offsets[start], offsets[end], escaped(name, quote=self._source[offsets[-1]]))


def _text_of(key: Name | Literal) -> str:
    return key.name if isinstance(key, Name) else str(key.value)
