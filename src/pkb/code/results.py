"""What code mode's tools return."""

from typing import Any

from pkb.model import Result

_SHORT_DESCRIPTION_CHARS = 400


class Outcome(Result):
    result: Any
    stdout: str
    changes: list[str]
    diff: str | None = None
    session: str | None = None
    notice: str | None = None

    def as_json(self) -> dict[str, Any]:
        """`result` is there even if it is None."""
        return {"result": None} | super().as_json()


class Signature(Result):
    name: str
    signature: str
    description: str


class Capability(Signature):
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None = None

    def without_schemas(self) -> Signature:
        description = self.description
        if len(description) > _SHORT_DESCRIPTION_CHARS:
            description = description[:_SHORT_DESCRIPTION_CHARS] + "…"
        return Signature(name=self.name, signature=self.signature, description=description)


class FoundFunctions(Result):
    functions: list[Signature]
    notice: str | None = None


class Schemas(Result):
    functions: list[Capability]
