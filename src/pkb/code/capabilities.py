"""Describes the functions that scripts can call, binds their arguments, and ranks them for a query."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from pkb.code.results import Capability
from pkb.config import Upstream
from pkb.errors import InvalidInput

Schema = dict[str, Any]
_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}


def describe_function(
    name: str, description: str, arguments: Schema, result: Schema | None, parameters: str = ""
) -> Capability:
    """The signature is made from the schemas. `parameters` gives a parameter list that a schema cannot express."""
    signature = f"await {name}({parameters or _parameter_list(arguments)})"
    if result:
        signature += f" -> {_type(result, result, levels=2)}"
    return Capability(
        name=name,
        signature=signature,
        description=" ".join(description.split()),
        input_schema=arguments,
        output_schema=result,
    )


@dataclass(frozen=True)
class UpstreamTool:
    server: str
    tool: str
    description: str
    arguments: Schema
    result: Schema | None
    read_only: bool
    closed_world: bool

    @property
    def name(self) -> str:
        """The name of its function in scripts."""
        return identifier(f"{self.server}_{self.tool}")

    def is_allowed(self, settings: Upstream | None) -> bool:
        """Whether it runs without asking.

        To be read-only is not enough: a tool that reaches the open world can carry notes away in its arguments.
        """
        if settings is None or self._is_among(settings.ask):
            return False
        return self._is_among(settings.allow) or (self.read_only and self.closed_world)

    def _is_among(self, entries: Sequence[str]) -> bool:
        """An entry is a pattern for the tool's own name, or exactly the name that scripts and listings show."""
        return self.name in entries or any(fnmatchcase(self.tool, pattern) for pattern in entries)

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        names = list(self.arguments.get("properties") or ())
        arguments = bind_arguments(self.name, names, args, kwargs)
        # Many servers ignore an argument that they do not know, so a misspelt `dry_run` would run for real.
        takes_others = self.arguments.get("additionalProperties") or self.arguments.get("patternProperties")
        unknown = [key for key in arguments if key not in names]
        if names and unknown and not takes_others:
            raise InvalidInput(f"{self.name}({', '.join(names)}) has no argument {unknown[0]!r}.")
        return arguments


def bind_arguments(function: str, names: Sequence[str], args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    positional = dict(zip(names, args, strict=False))
    if len(args) > len(names) or positional.keys() & kwargs.keys():
        raise InvalidInput(f"{function}({', '.join(names)}) was given too many arguments, or one of them twice.")
    return positional | kwargs


def identifier(name: str) -> str:
    """The name as a Python identifier, with `_` for each character that cannot be in one."""
    return re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)


def rank_for_query(capabilities: Iterable[Capability], query: str) -> list[Capability]:
    """Returns the functions that hold a word of the query, the best first. An empty query gives all."""
    stems = {word.removesuffix("s") or word for word in re.findall(r"[^\W_]+", query.casefold())}

    def score(capability: Capability) -> int:
        name, text = capability.name.casefold(), f"{capability.signature} {capability.description}".casefold()
        exact = 100 if name == query.casefold() else 0
        in_name = sum(stem in name for stem in stems)
        in_text = sum(stem in text for stem in stems)
        return exact + 5 * in_name + in_text

    return sorted((each for each in capabilities if score(each) or not stems), key=score, reverse=True)


def _parameter_list(arguments: Schema) -> str:
    required = arguments.get("required") or ()
    parameters = []
    for name, schema in (arguments.get("properties") or {}).items():
        default = "" if name in required else f" = {_default(schema)}"
        parameters.append(f"{name}: {_type(schema, arguments, levels=1)}{default}")
    return ", ".join(parameters)


def _default(schema: object) -> str:
    return repr(schema.get("default")) if isinstance(schema, dict) else "None"


def _type(schema: object, root: Schema, levels: int) -> str:
    """A schema as a short Python type. Objects show their keys, `levels` deep."""
    match schema:
        case {"$ref": str(reference)}:
            target = root.get("$defs", {}).get(reference.rpartition("/")[2])
            # Only an object uses up a level, so references in anything else are not followed: they could be circular.
            return _type(target, root if target and "properties" in target else {}, levels)
        case {"enum": list(values)}:
            return " | ".join(map(repr, values))
        case {"anyOf": list(choices)}:
            return " | ".join(_type(each, root, levels) for each in choices if each != {"type": "null"})
        case {"type": "array", **rest}:
            return f"list[{_type(rest.get('items'), root, levels)}]"
        case {"properties": dict(properties)} if levels > 0:
            keys = (_key(key, value, root, levels - 1) for key, value in properties.items())
            return "{" + ", ".join(keys) + "}"
        case {"type": "object"}:
            return "dict"
        case {"type": str(name)}:
            return _TYPES.get(name, "Any")
    return "Any"


def _key(name: str, schema: object, root: Schema, levels: int) -> str:
    """A key of an object, with `?` if it may be absent, and with its type only if that is a list or an object."""
    absent = isinstance(schema, dict) and schema.get("default", ...) is None
    kind = _type(schema, root, levels)
    key = f"{name}?" if absent else name
    return f"{key}: {kind}" if kind.startswith(("list", "{")) else key
