"""The public surface as a set of facts. Running this adds today's to `released.json`, and never removes one."""

import asyncio
import inspect
import json
import runpy
import tempfile
from pathlib import Path

import pkb
import pkb.code
from pkb import model
from pkb.code.calls import ProgramCall, ToolCall
from pkb.code.results import Outcome
from pkb.config import Config
from pkb.operations import operations_of
from pkb.server.app import build_server
from pkb.server.service import Service
from pkb.server.workarounds.schemas import output_schema

RELEASED = Path(__file__).with_name("released.json")
REFERENCE = Path(__file__).parents[2] / "docs" / "reference"
FURTHER_METHODS = ("open", "close", "sync", "matches", "whole", "purge", "register", "download_document")
FURTHER_METHODS += ("adopt_history", "forget_history", "view_image")


def reference():
    return runpy.run_path(REFERENCE / "generate.py")


def facts():
    """An addition only adds facts, unless it is one that callers must supply."""
    return {*_mcp(), *_command_line(), *_settings(), *_library(), *_embedding(), *_models(), *_script_functions()}


def _mcp():
    server = build_server(Service())
    for tool in asyncio.run(server.list_tools()):
        if (tool.meta or {}).get("ui", {}).get("visibility") != ["app"]:
            yield f"tool {tool.name} requires {sorted(tool.input_schema.get('required', []))}"
            yield from _fields(f"tool {tool.name} takes ", tool.input_schema, always="")
            yield from _fields(f"tool {tool.name} gives ", tool.output_schema or {}, always=" always")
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
        yield from _signature(f"kb.{name}", getattr(pkb.KnowledgeBase, name), keywords=name in FURTHER_METHODS)


def _embedding():
    """What a program needs to run scripts, or to serve a base of its own."""
    yield from (f"pkb.code.ScriptError is a {base.__name__}" for base in pkb.code.ScriptError.__mro__[:-1])
    functions = {
        "pkb.code.read_only": pkb.code.read_only,
        "pkb.code.Scripts": pkb.code.Scripts,
        **{f"scripts.{name}": getattr(pkb.code.Scripts, name) for name in ("run", "close", "__enter__")},
        "call.question of a program": ProgramCall.question,
        "call.question of a tool": ToolCall.question,
        "pkb.server.service.Service": Service,
        **{f"service.{name}": getattr(Service, name) for name in ("run", "stored_config")},
        "pkb.server.app.build_server": build_server,
        "server.run": build_server(Service()).run,
    }
    for name, function in functions.items():
        yield from _signature(name, function)


def _signature(name, function, keywords=True):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.kind is not p.VAR_KEYWORD]
    yield f"{name} requires {[p.name for p in parameters if p.default is p.empty]}"
    for position, p in enumerate(parameters):
        if keywords or p.kind is not p.KEYWORD_ONLY:
            place = "by name" if p.kind is p.KEYWORD_ONLY else f"at {position}"
            yield f"{name} takes {p.name} {place}" + (f" = {p.default!r}" if p.default is not p.empty else "")


def _models():
    classes = {
        f"pkb.model.{name}": member
        for name, member in vars(model).items()
        if inspect.isclass(member) and issubclass(member, model.Result)
    }
    for name, result in {**classes, "outcome": Outcome}.items():
        yield from (f"{name} is a {base.__name__}" for base in result.__mro__[:-1])
        yield from _signature(f"{name}.as_json", result.as_json)
        yield f"{name} requires {sorted(key for key, field in result.model_fields.items() if field.is_required())}"
        yield from _fields(f"{name} has ", output_schema(result), always=" always")


def _script_functions():
    """Scripts pass arguments by position too."""
    with tempfile.TemporaryDirectory() as folder:
        config = Config(sources={"notes": {"url": folder}})
        with pkb.KnowledgeBase(config) as kb, pkb.code.Scripts(kb) as scripts:
            names = [function.name for function in scripts.namespace.search(limit=None).functions]
            functions = scripts.namespace.schemas(names).functions
    for function in functions:
        name, arguments, result = f"script {function.name}", function.input_schema, function.output_schema
        yield f"{name} requires {sorted(arguments.get('required', []))}"
        for position, (key, schema) in enumerate(arguments.get("properties", {}).items()):
            yield f"{name} takes {key} at {position}" + (f" = {schema['default']!r}" if "default" in schema else "")
        if "items" in result:
            result = result["$defs"][result["items"]["$ref"].rpartition("/")[2]]
        yield from (f"{name} gives {key}" for key in result["properties"])


if __name__ == "__main__":
    known = json.loads(RELEASED.read_text()) if RELEASED.exists() else []
    RELEASED.write_text(json.dumps(sorted({*known, *facts()}), indent=0) + "\n")
