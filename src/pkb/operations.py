"""An operation is declared once, as a typed method with a docstring.

Its tool schema, its code-mode stub and its reference page all come from that declaration.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from pkb.config import describe
from pkb.errors import InvalidInput
from pkb.model import Result

Method = TypeVar("Method", bound=Callable[..., Any])
Effect = Literal["reads", "adds", "changes"]
"""What an operation does to the user's files: nothing, makes new ones, or may alter existing ones."""


@dataclass(frozen=True)
class Operation:
    method: Callable[..., Any]
    title: str
    effect: Effect

    @property
    def name(self) -> str:
        return self.method.__name__

    @property
    def description(self) -> str:
        return " ".join((self.method.__doc__ or "").split())

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        """What a model or a script passes. Keyword-only parameters are for front ends alone."""
        _self, *parameters = inspect.signature(self.method).parameters.values()
        return [parameter for parameter in parameters if parameter.kind is not parameter.KEYWORD_ONLY]

    @property
    def result(self) -> type[Result]:
        result: type[Result] = self.method.__annotations__["return"]
        return result

    @cached_property
    def arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in self.parameters
        }
        return create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            return dict(self.arguments.model_validate(arguments))
        except ValidationError as error:
            accepted = ", ".join(parameter.name for parameter in self.parameters)
            raise InvalidInput(f"{self.name}({accepted}): {describe(error)}") from None


def operation(title: str, effect: Effect = "reads") -> Callable[[Method], Method]:
    def declare(method: Method) -> Method:
        vars(method)["operation"] = Operation(method, title, effect)
        return method

    return declare


def operations_of(facade: type) -> dict[str, Operation]:
    return {name: member.operation for name, member in vars(facade).items() if hasattr(member, "operation")}
