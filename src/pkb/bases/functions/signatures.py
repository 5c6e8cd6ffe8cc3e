"""Calls a Python function with the values of an expression, after checking them against its annotations."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from types import UnionType
from typing import Any, Union, get_args, get_origin

from pkb.bases.dates import Duration
from pkb.bases.values import EvaluationError, LinkValue, Value, check_length, type_name
from pkb.bases.vault import Vault

FunctionTable = Mapping[str, Callable[..., object]]
"""Implementations by their names in Bases."""


class Function:
    """One function or method of Bases.

    A method's first parameter is its subject. A global function gets the vault if its first parameter is a `Vault`.
    """

    def __init__(self, name: str, implementation: Callable[..., Any]) -> None:
        parameters = list(inspect.signature(implementation).parameters.values())
        self.name = name
        self._implementation = implementation
        self._takes_vault = bool(parameters) and parameters[0].annotation is Vault
        if self._takes_vault:
            del parameters[0]
        self._types = [_types_in(parameter.annotation) for parameter in parameters]
        self._is_variadic = any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters)
        named = [parameter for parameter in parameters if parameter.kind is not parameter.VAR_POSITIONAL]
        self._required = sum(1 for parameter in named if parameter.default is parameter.empty)

    def takes(self, count: int) -> bool:
        return self._required <= count and (self._is_variadic or count <= len(self._types))

    def is_method_of(self, kind: type) -> bool:
        accepted = self._types[0]
        return issubclass(kind, accepted) or any(
            issubclass(kind, source) and target in accepted for source, target in _IMPLICIT_CONVERSIONS
        )

    def call(self, vault: Vault, values: Sequence[Value]) -> Value:
        """Calls the function. A null argument makes the result null, unless the parameter accepts null."""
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
        for (source, target), convert in _IMPLICIT_CONVERSIONS.items():
            if isinstance(value, source) and target in accepted:
                return convert(value)
        raise EvaluationError(f"{self.name}() expects {type_name(accepted[0])}, but got {type_name(type(value))}.")


_IMPLICIT_CONVERSIONS: dict[tuple[type, type], Callable[[Any], Value]] = {
    (LinkValue, str): lambda link: link.target,
    (Duration, float): lambda duration: duration.length,
}


def by_name(*tables: FunctionTable) -> dict[str, list[Function]]:
    """Groups the functions by their names in lower case, since Obsidian accepts any case.

    One name may serve many types.
    """
    functions: dict[str, list[Function]] = {}
    for table in tables:
        for name, implementation in table.items():
            functions.setdefault(name.lower(), []).append(Function(name, implementation))
    return functions


def _types_in(annotation: Any) -> tuple[type, ...]:
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    return tuple(get_origin(option) or option for option in options)
