"""Calling a Python function with the values of an expression."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from types import UnionType
from typing import Any, Union, get_args, get_origin

from pkb.bases.dates import Duration
from pkb.bases.values import EvaluationError, Link, Value, check_length, type_name
from pkb.bases.vault import Vault

Table = Mapping[str, Callable[..., object]]


class Function:
    """A method's first parameter is its subject. A global function's may be the vault."""

    def __init__(self, name: str, implementation: Callable[..., Any]) -> None:
        parameters = list(inspect.signature(implementation).parameters.values())
        self.name = name
        self._implementation = implementation
        self._takes_vault = bool(parameters) and parameters[0].annotation is Vault
        if self._takes_vault:
            del parameters[0]
        self._types = [_types_in(parameter.annotation) for parameter in parameters]
        self._is_variadic = any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters)
        self._required = sum(parameter.default is parameter.empty for parameter in parameters) - self._is_variadic

    def takes(self, count: int) -> bool:
        return self._required <= count and (self._is_variadic or count <= len(self._types))

    def is_method_of(self, kind: type) -> bool:
        accepted = self._types[0]
        return issubclass(kind, accepted) or any(issubclass(kind, own) and to in accepted for own, to in _CONVERTED)

    def call(self, vault: Vault, values: Sequence[Value]) -> Value:
        """A null, where none is expected, makes the result null."""
        arguments: list[object] = [vault] if self._takes_vault else []
        types = self._types + self._types[-1:] * len(values) if self._is_variadic else self._types
        for value, accepted in zip(values, types, strict=False):
            if isinstance(value, accepted):
                arguments.append(value)
            elif value is None:
                return None
            else:
                arguments.append(self._converted(value, accepted))
        result: Value = self._implementation(*arguments)
        if isinstance(result, (str, list)):
            check_length(len(result))
        return result

    def _converted(self, value: Value, accepted: tuple[type, ...]) -> Value:
        for (own, to), convert in _CONVERTED.items():
            if isinstance(value, own) and to in accepted:
                return convert(value)
        raise EvaluationError(f"{self.name}() expects {type_name(accepted[0])}, but got {type_name(type(value))}.")


_CONVERTED: dict[tuple[type, type], Callable[[Any], Value]] = {
    (Link, str): lambda link: link.target,
    (Duration, float): lambda duration: duration.length,
}


def by_name(*tables: Table) -> dict[str, list[Function]]:
    """The names are in lower case, since Obsidian takes them in any."""
    functions: dict[str, list[Function]] = {}
    for table in tables:
        for name, implementation in table.items():
            functions.setdefault(name.lower(), []).append(Function(name, implementation))
    return functions


def _types_in(annotation: Any) -> tuple[type, ...]:
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    return tuple(get_origin(option) or option for option in options)
