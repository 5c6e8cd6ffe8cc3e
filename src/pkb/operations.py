"""An operation is declared once, as a typed method with a docstring.

Its tool schema, its code-mode stub and its reference page all come from that declaration.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from pkb.config import describe
from pkb.errors import InvalidInput
from pkb.model import Result
from pkb.principal import Scope

Method = TypeVar("Method", bound=Callable[..., Any])
Effect = Literal["reads", "adds", "changes", "runs"]
"""What an operation does: nothing, makes new files, may alter existing ones, or whatever a script says."""
_SCOPES: dict[Effect, Scope] = {"reads": "read", "adds": "write", "changes": "write", "runs": "code"}


@dataclass(frozen=True)
class Operation:
    method: Callable[..., Any]
    title: str
    effect: Effect
    meta: Mapping[str, Any] | None = None
    """The `_meta` of its tool."""

    @property
    def name(self) -> str:
        return self.method.__name__

    @property
    def description(self) -> str:
        """The docstring, with each paragraph on one line. Lists and indented text keep their lines."""
        paragraphs = inspect.cleandoc(self.method.__doc__ or "").split("\n\n")
        return "\n".join(text if text.startswith((" ", "- ")) else " ".join(text.split()) for text in paragraphs)

    @property
    def scope(self) -> Scope:
        return _SCOPES[self.effect]

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        """What a model or a script passes. Keyword-only parameters are for front ends alone."""
        _self, *parameters = inspect.signature(self.method).parameters.values()
        return [parameter for parameter in parameters if parameter.kind is not parameter.KEYWORD_ONLY]

    @property
    def result(self) -> type[Result] | None:
        """The model of its result, or None for a tool that gives no structured content.

        A tool that can ask the client a question returns a union, of which this is the `Result`.
        """
        returned = self.method.__annotations__["return"]
        kinds = get_args(returned) or [returned]
        return next((kind for kind in kinds if issubclass(kind, Result)), None)

    @cached_property
    def arguments(self) -> type[BaseModel]:
        """A pydantic model with a field for each parameter."""
        fields: dict[str, Any] = {}
        for parameter in self.parameters:
            is_required = parameter.default is parameter.empty
            fields[parameter.name] = (parameter.annotation, ... if is_required else parameter.default)
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
        return create_model(self.name, __config__=config, **fields)

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Checks and converts arguments. An optional one that is null gets its default, as some clients mean it to."""
        optional = {parameter.name for parameter in self.parameters if parameter.default is not parameter.empty}
        given = {name: value for name, value in arguments.items() if value is not None or name not in optional}
        try:
            return dict(self.arguments.model_validate(given))
        except ValidationError as error:
            accepted = ", ".join(parameter.name for parameter in self.parameters)
            raise InvalidInput(f"{self.name}({accepted}): {describe(error)}") from None


def operation(
    title: str, effect: Effect = "reads", *, meta: Mapping[str, Any] | None = None
) -> Callable[[Method], Method]:
    """Declares a method as an operation. The method stays as it is, but for its new attribute `operation`."""

    def declare(method: Method) -> Method:
        vars(method)["operation"] = Operation(method, title, effect, meta)
        return method

    return declare


def operations_of(facade: type) -> dict[str, Operation]:
    return {name: member.operation for name, member in vars(facade).items() if hasattr(member, "operation")}
