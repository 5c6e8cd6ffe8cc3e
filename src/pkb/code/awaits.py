"""Makes a forgotten `await` an error.

Monty silently drops a coroutine that is never awaited. So each of pkb's functions is a small wrapper inside the
sandbox, which counts the calls that were made and not awaited. The script's own async functions have no wrapper, so
`find_dropped_call` looks for their calls in the syntax tree, before the script runs.
"""

import ast
import re
from collections.abc import Collection, Iterable

HOST_CALL = "_pkb_call"
WRAPPER = "_pkb_run"
UNAWAITED = "[name for name in _pkb_unawaited if _pkb_unawaited[name]]"
"""An expression for the sandbox: the functions with a call that was not awaited."""

# The host answers with `(value,)` where it has the value at once, which saves the second round trip of a future.
# The builtins are bound early, since a script may well have a variable called `type`.
PRELUDE = f"""
_pkb_unawaited = {{}}
def _pkb_function(name, type=type, tuple=tuple):
    _pkb_unawaited[name] = 0
    async def {WRAPPER}(args, kwargs):
        _pkb_unawaited[name] -= 1
        answer = {HOST_CALL}(name, *args, **kwargs)
        return answer[0] if type(answer) is tuple else await answer
    def call(*args, **kwargs):
        _pkb_unawaited[name] += 1
        return {WRAPPER}(args, kwargs)
    return call
"""
_ASYNCIO_FUNCTIONS = ("asyncio.gather", "asyncio.sleep", "gather")


def definitions(names: Iterable[str]) -> str:
    """Code for the sandbox that defines a wrapper under each of these names."""
    return "".join(f"{name} = _pkb_function({name!r})\n" for name in names)


def never_awaited_message(name: str, lines: Iterable[int]) -> str:
    numbers = " or ".join(map(str, lines))
    where = f"line {numbers}: " if numbers else ""
    return f"{where}RuntimeError: {name}(...) was called but never awaited. Write `await {name}(...)`."


def lines_without_await(code: str, name: str) -> list[int]:
    bare_call = re.compile(rf"(?<![\w.])(?<!await ){name}\s*\(")
    return [number for number, line in enumerate(code.split("\n"), 1) if bare_call.search(line)]


def find_dropped_call(code: str, names: Collection[str]) -> str | None:
    """The first call of a coroutine function whose result is plainly thrown away, as an error message."""
    try:
        nodes = list(ast.walk(ast.parse(code, "script")))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None  # The sandbox has the last word on syntax, and may know a newer one.
    variables = [node for node in nodes if isinstance(node, ast.Name)]
    read = {node.id for node in variables if isinstance(node.ctx, ast.Load)}
    rebound = {node.id for node in variables if isinstance(node.ctx, ast.Store)}
    rebound |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.alias)}
    rebound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    own = {node.name for node in nodes if isinstance(node, ast.AsyncFunctionDef)}
    asynchronous = {*names, *own, *_ASYNCIO_FUNCTIONS} - rebound

    for node in nodes:
        # A value is thrown away if it is a statement by itself, or is assigned to a variable that nothing reads.
        match node:
            case ast.Expr(ast.ListComp(elt=value) | value):
                pass
            case ast.Assign([ast.Name(target)], ast.ListComp(elt=value) | value) if target not in read:
                pass
            case _:
                continue
        match value:
            case ast.Call(ast.Attribute(ast.Name("asyncio"), "create_task")):
                return never_awaited_message("asyncio.create_task", [value.lineno])
            case ast.Call(ast.Name(name)) if name in asynchronous:
                return never_awaited_message(name, [value.lineno])
            case ast.Call(ast.Attribute(ast.Name(module), name)) if f"{module}.{name}" in asynchronous:
                return never_awaited_message(f"{module}.{name}", [value.lineno])
    return None
