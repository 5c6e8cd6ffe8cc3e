"""Parses the expressions of filters and formulas into a syntax tree. Their syntax is close to JavaScript's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pkb.errors import InvalidInput

_MAX_DEPTH = 100
_LETTER = r"[^\x00-#%-@\[-^`{-\x7f\s“”‘’]"
"""A character that may begin a name: an ASCII letter, `_`, `$`, or any other but a space or a curly quote."""
_TOKEN = re.compile(
    rf"""
    (?P<number>(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    | (?P<name>{_LETTER}(?:{_LETTER}|[0-9])*+)
    | (?P<string>"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+')
    | (?P<sign>&&|\|\||[=!<>]=|[-+*/%!<>()\[\]{{}}.,:])
    """,
    re.VERBOSE | re.DOTALL,
)
_REGEX = re.compile(r"(?P<regex>/(?:\\.|\[(?:\\.|[^\]\\])*+\]|[^/\\\[])++/[a-z]*)")
"""`/pattern/flags`. A slash that is escaped or inside `[]` does not end it."""
_SPACE = re.compile(r"\s*")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_CHARACTER = re.compile(r"""\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u[0-9a-fA-F]{4}|\\[nrt"'\\/]|.""", re.DOTALL)
"""How one character of a string is written: as an escaped surrogate pair, as one escape, or as itself."""
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "\\": "\\", "/": "/"}
_CONSTANTS = {"true": True, "false": False, "null": None}
_LEVELS = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/", "%"))
"""The binary operators, from the loosest binding to the tightest."""
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators}


@dataclass(frozen=True)
class Literal:
    value: str | float | bool | None
    span: tuple[int, int] = field(default=(0, 0), compare=False)
    """Where a string is written: with its quotes, or with the dot before it if it is a member's name."""


@dataclass(frozen=True)
class RegexLiteral:
    pattern: str
    flags: str


@dataclass(frozen=True)
class ListLiteral:
    items: list["Node"]


@dataclass(frozen=True)
class ObjectLiteral:
    entries: dict[str, "Node"]


@dataclass(frozen=True)
class Name:
    name: str
    span: tuple[int, int] = field(default=(0, 0), compare=False)


@dataclass(frozen=True)
class Member:
    """`subject.key` or `subject[key]`."""

    subject: "Node"
    key: "Node"


@dataclass(frozen=True)
class Call:
    """`subject.name(arguments)` or `name(arguments)`."""

    subject: "Node | None"
    """The value that a method is called on, or None for a global function."""
    name: str
    arguments: list["Node"]


@dataclass(frozen=True)
class Unary:
    operator: str
    operand: "Node"


@dataclass(frozen=True)
class Binary:
    operator: str
    left: "Node"
    right: "Node"


Node = Literal | RegexLiteral | ListLiteral | ObjectLiteral | Name | Member | Call | Unary | Binary


class _Token(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.start + len(self.text)


def parse(source: str) -> Node:
    """Parses an expression. Raises InvalidInput, which gives the position of the mistake."""
    return _Parser(source).parse_all()


def is_name(text: str) -> bool:
    """Whether an expression can hold the text as a name, without quotes."""
    found = _TOKEN.fullmatch(text)
    return found is not None and found.lastgroup == "name" and text not in _CONSTANTS


def string_offsets(source: str, string: Literal) -> list[int]:
    """Returns where each character of a string is written in the source, and last where its closing quote is."""
    start, end = string.span
    return [character.start() for character in _CHARACTER.finditer(source, start + 1, end)]


def escaped(text: str, quote: str) -> str:
    return text.replace("\\", "\\\\").replace(quote, f"\\{quote}")


class _Parser:
    """A recursive descent parser, with precedence climbing for the binary operators."""

    def __init__(self, source: str) -> None:
        self._tokens = _tokens(source)
        self._next = next(self._tokens)
        self._depth = 0

    def parse_all(self) -> Node:
        node = self._expression()
        if self._next.kind != "end":
            raise _unexpected(self._next, "an operator")
        return node

    def _expression(self, min_precedence: int = 0) -> Node:
        node = self._operand()
        while _PRECEDENCE.get(self._next.text, -1) >= min_precedence:
            operator = self._take().text
            node = Binary(operator, node, self._expression(_PRECEDENCE[operator] + 1))
        return node

    def _operand(self) -> Node:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise InvalidInput(f"It is nested more than {_MAX_DEPTH} levels deep.")
        node: Node
        if self._next.text in ("!", "-"):
            node = Unary(self._take().text, self._operand())
        else:
            node = self._with_postfixes(self._primary())
        self._depth -= 1
        return node

    def _with_postfixes(self, node: Node) -> Node:
        """Parses any `.name`, `.name(arguments)` and `[key]` that follow the node."""
        while True:
            start = self._next.start
            if self._accept("."):
                _, end = self._next.span
                name = self._take_name()
                key = Literal(name, (start, end))
                node = Call(node, name, self._items(")")) if self._accept("(") else Member(node, key)
            elif self._accept("["):
                node = Member(node, self._expression())
                self._expect("]")
            else:
                return node

    def _primary(self) -> Node:
        token = self._take()
        match token.kind, token.text:
            case "number", digits:
                return Literal(float(digits))
            case "string", quoted:
                return Literal(_unquoted(quoted), token.span)
            case "regex", written:
                pattern, _, flags = written[1:].rpartition("/")
                return RegexLiteral(pattern, flags)
            case "name", name if name in _CONSTANTS:
                return Literal(_CONSTANTS[name])
            case "name", name:
                return Call(None, name, self._items(")")) if self._accept("(") else Name(name, token.span)
            case "sign", "[":
                return ListLiteral(self._items("]"))
            case "sign", "{":
                return ObjectLiteral(dict(self._entry() for _ in self._until("}")))
            case "sign", "(":
                node = self._expression()
                self._expect(")")
                return node
        raise _unexpected(token, "a value")

    def _items(self, closer: str) -> list[Node]:
        return [self._expression() for _ in self._until(closer)]

    def _entry(self) -> tuple[str, Node]:
        key = _unquoted(self._take().text) if self._next.kind == "string" else self._take_name()
        self._expect(":")
        return key, self._expression()

    def _until(self, closer: str) -> Iterator[None]:
        """Drives a loop over a comma-separated list: yields before each item, and consumes the commas and `closer`."""
        while not self._accept(closer):
            yield
            if not self._accept(",") and self._next.text != closer:
                raise _unexpected(self._next, f"`,` or `{closer}`")

    def _take(self) -> _Token:
        token = self._next
        self._next = next(self._tokens, token)
        return token

    def _take_name(self) -> str:
        if self._next.kind != "name":
            raise _unexpected(self._next, "a name")
        return self._take().text

    def _accept(self, sign: str) -> bool:
        """Consumes the next token if it is this sign, and returns whether it was."""
        if self._next.text != sign:
            return False
        self._take()
        return True

    def _expect(self, sign: str) -> None:
        if not self._accept(sign):
            raise _unexpected(self._next, f"`{sign}`")


def _tokens(source: str) -> Iterator[_Token]:
    position = _after_space(source, 0)
    follows_value = False
    while position < len(source):
        regex = None if follows_value else _REGEX.match(source, position)  # After a value, a slash divides.
        found = regex or _TOKEN.match(source, position)
        if found is None:
            character = source[position]
            problem = "a quote is never closed" if character in "\"'" else f"`{character}` has no meaning"
            raise InvalidInput(f"Syntax error at character {position + 1}: {problem}.")
        yield _Token(str(found.lastgroup), found[0], position)
        position = _after_space(source, found.end())
        follows_value = found.lastgroup != "sign" or found[0] in ")]}"
    yield _Token("end", "", position)


def _after_space(source: str, position: int) -> int:
    space = _SPACE.match(source, position)
    return space.end() if space else position


def _unquoted(quoted: str) -> str:
    text = _ESCAPE.sub(_unescaped, quoted[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # This joins surrogate pairs.


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, escape[0])


def _unexpected(token: _Token, expected: str) -> InvalidInput:
    found = "the end" if token.kind == "end" else f"`{token.text:.40}`"
    return InvalidInput(f"Syntax error at character {token.start + 1}: expected {expected}, but found {found}.")
