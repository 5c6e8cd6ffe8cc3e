"""Compiles an expression's syntax tree to a function of a file.

A mistake that would fail on every file, such as an unknown function, raises InvalidInput here.
"""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache

from pkb.bases import expressions
from pkb.bases.expressions import ANYTHING, Expression, Input, applied, constant
from pkb.bases.functions import GLOBALS, METHODS
from pkb.bases.functions.signatures import Function
from pkb.bases.link_shortcuts import link_shortcut
from pkb.bases.members import FILE_FIELDS, member_of
from pkb.bases.operators import OPERATORS, negative
from pkb.bases.regexes import Regex
from pkb.bases.values import EvaluationError, Value, type_name
from pkb.bases.vault import VaultFile, key_among
from pkb.errors import InvalidInput, explained
from pkb.formats.base.legacy_syntax import modern_equivalent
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
    parse,
)

_LOOP_ARGUMENTS = {"filter": 1, "map": 1, "reduce": 2}
# The fields and methods of `file` that read less than the whole file.
_INPUT_OF_FIELD = {"folder": Input("folder"), "ext": Input("ext"), "tags": Input("tags")}
_INPUT_OF_METHOD = {"infolder": Input("folder"), "hastag": Input("tags")}


class Compiler:
    """Compiles the expressions of one base. `this` is the file that shows the base."""

    def __init__(self, formulas: Mapping[str, str], this: VaultFile) -> None:
        self.uses_this = False
        self._sources = formulas
        self._this = this
        self._formulas: dict[str, Expression] = {}
        self._formulas_in_progress: list[str] = []

    def compile(self, node: Node, variables: frozenset[str] = frozenset()) -> Expression:
        """Compiles a node, in which `variables` are in scope.

        An expression that reads no row is evaluated only once.
        """
        expression = self._compile(node, variables)
        return expression if expression.inputs else expressions.once_for(self._this, expression)

    def _compile(self, node: Node, variables: frozenset[str]) -> Expression:
        if (of_this := _without_this(node)) is not None:
            self.uses_this = True
            return expressions.once_for(self._this, self.compile(of_this))
        if shortcut := link_shortcut(node, lambda part: self.compile(part, variables)):
            return shortcut
        match node:
            case Literal(value):
                return constant(value)
            case RegexLiteral(pattern, flags):
                return constant(Regex(pattern, flags))
            case ListLiteral(items):
                return applied(lambda *values: list(values), *self._each(items, variables))
            case ObjectLiteral(entries):
                parts = self._each(list(entries.values()), variables)
                return applied(lambda *values: dict(zip(entries, values, strict=True)), *parts)
            case Name(name) if name in variables:
                return Expression(lambda file, values: values[name], frozenset({Input("variable", name)}))
            case Name(name):
                return self._name(name)
            case Member():
                return self._member(node, variables)
            case Call(None):
                return self._function(node, variables)
            case Call():
                return self._method(node, variables)
            case Unary(sign, operand):
                compiled = self.compile(operand, variables)
                return expressions.negation(compiled) if sign == "!" else applied(negative, compiled)
            case Binary("&&", left, right):
                return expressions.all_of(self._each([left, right], variables))
            case Binary("||", left, right):
                return expressions.any_of(self._each([left, right], variables))
            case Binary(sign, left, right):
                self._warn_of_hyphenated_property(node)
                return applied(OPERATORS[sign], *self._each([left, right], variables))

    def _warn_of_hyphenated_property(self, node: Binary) -> None:
        match node:
            case Binary("-", Name(first), Name(second)) if self._this.vault.column(f"{first}-{second}".lower()):
                name = f"{first}-{second}"
                self._this.vault.notices[f'`{name}` is a subtraction. For the property, write `note["{name}"]`.'] = None

    def _each(self, nodes: list[Node], variables: frozenset[str]) -> list[Expression]:
        return [self.compile(node, variables) for node in nodes]

    def _name(self, name: str) -> Expression:
        if name == "this":
            self.uses_this = True
            return constant(self._this)
        if name == "file":
            return Expression(lambda file, variables: file, ANYTHING)
        if name == "note":
            return Expression(lambda file, variables: file.properties, ANYTHING)
        if name == "formula":
            raise InvalidInput("`formula` needs a name, as in `formula.total`.")
        return _property(name)

    def _member(self, node: Member, variables: frozenset[str]) -> Expression:
        match node:
            case Member(Name("formula"), Literal(str(name))):
                return self._formula(name)
            case Member(Name("note") | Member(Name("file"), Literal("properties")), Literal(str(name))):
                return _property(name)
            case Member(Name("file"), Literal(str(name))):
                return _file_field(name)
            case Member(Name("this"), key):
                note_of_this = Member(Name("this"), Literal("note"))
                return self._member(Member(note_of_this, key), variables)
        return applied(member_of, *self._each([node.subject, node.key], variables))

    def _formula(self, name: str) -> Expression:
        name = key_among(self._sources, name)
        if name in self._formulas_in_progress:
            cycle = " → ".join([*self._formulas_in_progress[self._formulas_in_progress.index(name) :], name])
            raise InvalidInput(f"There is a circular reference among the formulas: {cycle}.")
        if name not in self._sources:
            raise InvalidInput(f"There is no formula {name!r}.")
        if name not in self._formulas:
            self._formulas_in_progress.append(name)
            try:
                with explained(f"In the formula {name!r}: "):
                    tree = parse(self._sources[name].strip() or "null")
                    self._formulas[name] = expressions.once_for_each_file(self.compile(tree))
            finally:
                self._formulas_in_progress.pop()
        return self._formulas[name]

    def _function(self, call: Call, variables: frozenset[str]) -> Expression:
        name = call.name.lower()
        if name == "if":
            _check_count(call, len(call.arguments) in (2, 3))
            condition, if_true, if_false, *_ = [*call.arguments, Literal(None)]
            return expressions.conditional(*self._each([condition, if_true, if_false], variables))
        if name not in GLOBALS and (modern := modern_equivalent(call)):
            return self.compile(modern, variables)
        [function] = _overloads(call, GLOBALS, len(call.arguments))
        vault = self._this.vault
        compiled = applied(lambda *values: function.call(vault, values), *self._each(call.arguments, variables))
        # `random()` must be evaluated anew for each file.
        return compiled._replace(inputs=ANYTHING) if name == "random" else compiled

    def _method(self, call: Call, variables: frozenset[str]) -> Expression:
        assert call.subject
        name, subject = call.name.lower(), self.compile(call.subject, variables)
        if name in _LOOP_ARGUMENTS:
            _check_count(call, len(call.arguments) == _LOOP_ARGUMENTS[name])
            body, start, *_ = [*call.arguments, Literal(None)]
            each = self.compile(body, variables | expressions.loop_variables(name))
            return expressions.list_loop(name, subject, each, self.compile(start, variables))
        overloads = _overloads(call, METHODS, 1 + len(call.arguments))
        vault = self._this.vault

        @cache
        def method_of(kind: type) -> Function | None:
            return next((method for method in overloads if method.is_method_of(kind)), None)

        def call_on(*values: Value) -> Value:
            kind: type = type(values[0])
            if method := method_of(kind):
                return method.call(vault, values)
            if values[0] is None:
                return None
            raise EvaluationError(f'Cannot find function "{call.name}" on type {type_name(kind)}.')

        if call.subject == Name("file"):
            if not method_of(VaultFile):
                raise InvalidInput(f'Cannot find function "{call.name}" on type File.')
            subject = subject._replace(inputs=_inputs_of_file_method(call))
        return applied(call_on, subject, *self._each(call.arguments, variables))


def _without_this(node: Node) -> Node | None:
    """Returns `file.name` for `this.file.name`, to be evaluated on the file `this`. Returns None for other nodes."""
    match node:
        case Member(Name("this"), Literal(str(name))):
            return Name(name)
        case Member(subject, Literal() as key) if (inner := _without_this(subject)) is not None:
            return Member(inner, key)
    return None


def _property(name: str) -> Expression:
    return Expression(lambda file, variables: file.value_of(name), frozenset({Input("property", name.lower())}))


def _file_field(name: str) -> Expression:
    field = FILE_FIELDS.get(name.lower())
    if field is None:
        raise InvalidInput(f'Cannot find "{name}" on type File. It has {", ".join(FILE_FIELDS)}.')
    return Expression(lambda file, variables: field(file), frozenset({_INPUT_OF_FIELD.get(name, Input("file"))}))


def _inputs_of_file_method(call: Call) -> frozenset[Input]:
    """Returns what a call such as `file.hasTag(...)` reads of the row's file."""
    match call.name.lower(), call.arguments:
        case "hasproperty", [Literal(str(name))]:
            return frozenset({Input("property", name.lower())})
    return frozenset({_INPUT_OF_METHOD.get(call.name.lower(), Input("file"))})


def _overloads(call: Call, functions: Mapping[str, list[Function]], count: int) -> list[Function]:
    """Returns the functions of the call's name that take `count` values. Raises InvalidInput if there is none."""
    name = call.name.lower()
    if name not in functions:
        near = get_close_matches(name, functions, n=1, cutoff=0.75)
        advice = f" Did you mean {functions[near[0]][0].name}()?" if near else ""
        raise InvalidInput(f'Cannot find function "{call.name}".{advice}')
    overloads = [function for function in functions[name] if function.takes(count)]
    _check_count(call, bool(overloads))
    return overloads


def _check_count(call: Call, is_right: bool) -> None:
    if not is_right:
        count = len(call.arguments)
        raise InvalidInput(f"{call.name}() cannot be called with {count} argument{'' if count == 1 else 's'}.")
