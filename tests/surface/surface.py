"""The public surface as a set of facts. Running this adds today's to `released.json`, and never removes one."""

import asyncio
import inspect
import json
import runpy
from pathlib import Path

import pkb
from pkb.operations import operations_of
from pkb.server.app import build_server
from pkb.server.service import Service

RELEASED = Path(__file__).with_name("released.json")
REFERENCE = Path(__file__).parents[2] / "docs" / "reference"
FURTHER_METHODS = ("open", "close", "sync", "matches", "whole", "purge", "register", "download_document")


def reference():
    return runpy.run_path(REFERENCE / "generate.py")


def facts():
    """An addition only adds facts, unless it is one that callers must supply."""
    return {*_mcp(), *_command_line(), *_settings(), *_library()}


def _mcp():
    server = build_server(Service())
    for tool in asyncio.run(server.list_tools()):
        if (tool.meta or {}).get("ui", {}).get("visibility") != ["app"]:
            yield f"tool {tool.name} requires {sorted(tool.input_schema.get('required', []))}"
            yield from _fields(f"tool {tool.name} takes ", tool.input_schema, always="")
            yield from _fields(f"tool {tool.name} gives ", tool.output_schema, always=" always")
    yield from (f"resource {resource.uri}" for resource in asyncio.run(server.list_resources()))
    yield from (f"resource {template.uri_template}" for template in asyncio.run(server.list_resource_templates()))
    for prompt in asyncio.run(server.list_prompts()):
        yield f"prompt {prompt.name} requires {[argument.name for argument in prompt.arguments if argument.required]}"
        yield from (f"prompt {prompt.name} takes {argument.name}" for argument in prompt.arguments)


def _fields(prefix, schema, always):
    for name, field in schema.get("properties", {}).items():
        default = f" = {field['default']!r}" if "default" in field else ""
        yield f"{prefix}{name}: {field.get('type')}{default}{always * (name in schema.get('required', []))}"
        yield from (f"{prefix}{name} as {value}" for value in field.get("enum", []))
        yield from _fields(f"{prefix}{name}.", field.get("items", field), always)


def _command_line():
    generator = reference()
    for name, command in generator["commands"]().items():
        arguments = generator["arguments"](command)
        yield f"{name} requires {[argument.name for argument in arguments if argument.required]}"
        for argument in arguments:
            yield from (f"{name} takes {flag}" for flag in generator["flags"](argument))
            yield from (f"{name} takes {argument.name} {choice}" for choice in argument.get_choices() or ())


def _settings():
    for table, keys in reference()["tables"]().items():
        yield from (f"setting [{table}] {key}" for key in keys)


def _library():
    for name in pkb.__all__:
        yield from (f"pkb.{name} is a {base.__name__}" for base in getattr(pkb, name).__mro__[:-1])
    for name in (*operations_of(pkb.KnowledgeBase), *FURTHER_METHODS):
        parameters = inspect.signature(getattr(pkb.KnowledgeBase, name)).parameters.values()
        yield f"kb.{name} requires {[p.name for p in parameters if p.default is p.empty]}"
        for position, p in enumerate(parameters):
            if p.kind is not p.KEYWORD_ONLY or name in FURTHER_METHODS:
                place = "by name" if p.kind is p.KEYWORD_ONLY else f"at {position}"
                yield f"kb.{name} takes {p.name} {place}" + (f" = {p.default!r}" if p.default is not p.empty else "")


if __name__ == "__main__":
    known = json.loads(RELEASED.read_text()) if RELEASED.exists() else []
    RELEASED.write_text(json.dumps(sorted({*known, *facts()}), indent=0) + "\n")
