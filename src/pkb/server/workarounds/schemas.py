"""JSON schemas that real clients accept.

The SDK's schemas are pydantic's. They have `$ref`, `anyOf` for whatever is optional, and generated titles. Each of
these breaks some client, and all take room in the model's context.
"""

from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema


class _PlainSchema(GenerateJsonSchema):
    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        """Leaves null out of the schema. pkb never sends it: a field that is None is left out."""
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if schema.get("default") in (None, "", []):
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        described = super().model_schema(schema)
        described.pop("title", None)
        return described

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        """Keeps the keys in the order of their declaration."""
        return value


def _remove_title_and_description(schema: dict[str, Any]) -> None:
    schema.pop("title", None)
    schema.pop("description", None)


class UntitledForm(BaseModel):
    """The base of an elicitation's form. Some clients reject a form that has a title of its own."""

    model_config = ConfigDict(json_schema_extra=_remove_title_and_description, defer_build=True)


def input_schema(arguments: type[BaseModel]) -> dict[str, Any]:
    return arguments.model_json_schema(schema_generator=_PlainSchema)


@cache
def output_schema(result: type[BaseModel]) -> dict[str, Any]:
    schema = result.model_json_schema(schema_generator=_PlainSchema, mode="serialization")
    definitions = schema.pop("$defs", {})

    def inline_references(value: Any) -> Any:
        if isinstance(value, dict) and "$ref" in value:
            return inline_references(definitions[value["$ref"].removeprefix("#/$defs/")])
        if isinstance(value, dict):
            return {key: inline_references(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [inline_references(inner) for inner in value]
        return value

    return dict(inline_references(schema))
