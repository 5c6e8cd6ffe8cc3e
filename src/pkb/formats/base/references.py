"""Finds where an expression names a file, a folder, a tag or a property.

What a string means depends on where it stands: `"Books"` is a folder in `file.inFolder("Books")` and a tag in
`file.hasTag("Books")`. So the walk over the syntax tree passes a `_Context` down to each node.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from pkb.errors import InvalidInput
from pkb.formats.base.legacy_syntax import modern_equivalent
from pkb.formats.base.path_fields import PATH_FIELDS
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
_METHODS_KEEPING_ITEMS = ("filter", "flat", "reverse", "slice", "sort", "unique")


class Role(Enum):
    """What the name in a reference stands for."""

    LINK = auto()
    """The target of a link."""
    FOLDER = auto()
    PATH_FIELD = auto()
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
"""The part of a string that is the name: without a link's fragment, a folder's slashes or a tag's `#`."""


class Reference(NamedTuple):
    """One name in a base."""

    role: Role
    name: str
    respell: Callable[[str], Replacement]
    """Returns the replacement that writes another name in this one's place."""
    field: str = ""
    """For a `PATH_FIELD`, the field that is tested, such as `path` for `file.path`."""
    test: str = "=="
    """For a `PATH_FIELD` or a `VALUE`, the comparison: `==`, `contains`, `startsWith` or `endsWith`."""


class _Context(NamedTuple):
    """What a string would stand for at some position in an expression. The fields are those of `Reference`."""

    role: Role | None = None
    field: str = ""
    test: str = "=="


_Variables = Mapping[str, Node | None]
"""The variables in scope, each with the list whose items it stands for, if that is known."""


def references_in(source: str, variables: tuple[str, ...] = ()) -> list[Reference]:
    """Returns the references in an expression. One that cannot be parsed is a single `UNKNOWN` reference."""
    try:
        return list(_ReferenceSearch(source, dict.fromkeys(variables)).within(parse(source), _Context()))
    except (InvalidInput, RecursionError):
        return [unknown(source)]


def references_in_text(text: str, role: Role | None) -> list[Reference]:
    """Returns the reference that a string makes in this role, if any. A wikilink is a link wherever it stands."""
    if found := _WIKILINK.fullmatch(text):
        role = Role.LINK
    elif role:
        found = _NAME_WITHIN.get(role, _WHOLE).fullmatch(text)
    if not role or not found:
        return []
    start, end = found.span("name")
    return [Reference(role, found["name"], respell=partial(Replacement, start, end))]


def unknown(text: str) -> Reference:
    return Reference(Role.UNKNOWN, text, partial(Replacement, 0, len(text)))


class _ReferenceSearch:
    def __init__(self, source: str, variables: _Variables) -> None:
        self._source = source
        self._variables = variables

    def within(self, node: Node, context: _Context) -> Iterator[Reference]:
        if key := self._property_key(node):
            yield self._property(key)
        match node:
            case Literal(str()):
                yield from self._string(node, context)
            case RegexLiteral(pattern):
                yield unknown(pattern)
            case ListLiteral(items):
                yield from self._each(items, context)
            case ObjectLiteral(entries):
                yield from self._each(list(entries.values()), _Context())
            case Member(subject, Literal()):
                yield from self.within(subject, _Context())
            case Member(subject, computed):
                yield from self._each([subject, computed], _Context(Role.UNKNOWN))
            case Call(None):
                yield from self._function(node, context)
            case Call():
                yield from self._method(node)
            case Unary(_, operand):
                yield from self.within(operand, _Context())
            case Binary("==" | "!=", left, right):
                yield from self.within(left, self._compared_with(right, "=="))
                yield from self.within(right, self._compared_with(left, "=="))
            case Binary(operator, left, right):
                is_computed_name = operator == "+" and context.role not in (None, Role.VALUE)
                yield from self._each([left, right], _Context(Role.UNKNOWN if is_computed_name else None))

    def _each(self, nodes: list[Node], context: _Context) -> Iterator[Reference]:
        for node in nodes:
            yield from self.within(node, context)

    def _function(self, call: Call, context: _Context) -> Iterator[Reference]:
        name, first, rest = call.name.lower(), call.arguments[:1], call.arguments[1:]
        if modern := modern_equivalent(call):
            yield from self.within(modern, context)
        elif name in ("link", "file", "image"):
            yield from self._each(first, _Context(Role.LINK))
            yield from self._each(rest, _Context())
        elif name == "if":
            yield from self._each(first, _Context())
            yield from self._each(rest, context)
        elif name == "list":
            yield from self._each(call.arguments, context)
        else:
            yield from self._each(call.arguments, _Context(Role.UNKNOWN if name == "html" else None))

    def _method(self, call: Call) -> Iterator[Reference]:
        assert call.subject
        name = call.name.lower()
        # As in `["Roof", "Attic"].contains(file.name)`, where the strings are the subject.
        is_choice = name in _CONTAINS and isinstance(call.subject, ListLiteral) and call.arguments
        yield from self.within(call.subject, self._compared_with(call.arguments[0], "==") if is_choice else _Context())
        if name in ("filter", "map", "reduce"):
            variables = {**self._variables, "value": self._origin(call.subject), "index": None}
            loop = _ReferenceSearch(self._source, variables | {"acc": None} if name == "reduce" else variables)
            yield from loop._each(call.arguments[:1], _Context())
            yield from self._each(call.arguments[1:], _Context())
        else:
            yield from self._each(call.arguments, self._argument_context(call.subject, name))

    def _argument_context(self, subject: Node, method: str) -> _Context:
        match method:
            case "haslink" | "linksto":
                return _Context(Role.LINK)
            case "infolder":
                return _Context(Role.FOLDER)
            case "hastag":
                return _Context(Role.TAG)
            case "hasproperty":
                return _Context(Role.PROPERTY)
        return self._compared_with(subject, _TESTS[method]) if method in _TESTS else _Context()

    def _compared_with(self, tested: Node, test: str) -> _Context:
        """Returns the context of a string that is compared with `tested`."""
        origin = self._origin(tested)
        field = self._file_field(origin)
        key = self._property_key(origin)
        if field == "tags" or (key and _text_of(key).lower() in TAG_KEYS):
            is_whole_tag = test == "==" or (test == "contains" and not self._is_item(tested))
            return _Context(Role.TAG if is_whole_tag else Role.UNKNOWN)
        if field in PATH_FIELDS and origin is tested:
            return _Context(Role.PATH_FIELD, field, test)
        if field == "file":
            return _Context(Role.PATH_FIELD, "path", test)
        if key or field in ("links", "embeds", "backlinks"):
            return _Context(Role.VALUE, test=test)
        return _Context(Role.UNKNOWN)

    def _origin(self, node: Node) -> Node:
        """Returns the property or field that the node's value, or each of its items, is taken from unchanged."""
        match node:
            case Name(name) if items := self._variables.get(name):
                return items
            case Call(None, "list", [inner]) | Member(inner, Literal(float())):
                return self._origin(inner)
            case Call(subject, name) if subject and name in _METHODS_KEEPING_ITEMS:
                return self._origin(subject)
        return node

    def _is_item(self, node: Node) -> bool:
        """Whether the node is one item of a list, as `tags[0]` and a loop's `value` are."""
        match node:
            case Member(_, Literal(float())):
                return True
        return isinstance(node, Name) and node.name in self._variables

    def _file_field(self, node: Node) -> str | None:
        """Returns the field of a file that the node reads, or `file` if it is the file itself."""
        match node:
            case Name("file" | "this") | Member(Name("this"), Literal("file")):
                return "file"
            case Member(subject, Literal(str(name))) if self._is_file(subject) and not self._property_key(node):
                return name.lower()
        return None

    def _is_file(self, node: Node) -> bool:
        return node.name.lower() in ("file", "asfile") if isinstance(node, Call) else self._file_field(node) == "file"

    def _property_key(self, node: Node) -> Name | Literal | None:
        """If the node reads a note's property, returns the node that spells the property's name."""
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
        if isinstance(key, Literal) and self._source[start] != ".":  # note["old"]
            return Replacement(start + 1, end - 1, escaped(name, self._source[start]))
        if is_name(name) and name not in _KEYWORDS:
            return Replacement(end - len(_text_of(key)), end, name)
        # The new name cannot be written bare.
        in_brackets = '["' + escaped(name, '"') + '"]'
        if isinstance(key, Name):
            return Replacement(start, end, f"note{in_brackets}")
        if name in _SCOPES and self._source[:start].rstrip().endswith("this"):  # `this["file"]` is no property.
            return Replacement(start, end, f".note{in_brackets}")
        return Replacement(start, end, in_brackets)

    def _string(self, string: Literal, context: _Context) -> Iterator[Reference]:
        for reference in references_in_text(_text_of(string), context.role):
            respell = partial(self._respell_string, string, reference)
            yield reference._replace(respell=respell, field=context.field, test=context.test)

    def _respell_string(self, string: Literal, reference: Reference, name: str) -> Replacement:
        offsets = string_offsets(self._source, string)
        start, end, _ = reference.respell(name)
        return Replacement(offsets[start], offsets[end], escaped(name, quote=self._source[offsets[-1]]))


def _text_of(key: Name | Literal) -> str:
    return key.name if isinstance(key, Name) else str(key.value)
