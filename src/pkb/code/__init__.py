"""Code mode: Python scripts in a sandbox, whose edits land together.

with pkb.KnowledgeBase.open("~/Notes") as kb, pkb.code.Scripts(kb) as scripts:
    print(scripts.run('len(await matches("task:todo"))').result)
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pkb.code.sandbox import ScriptError
    from pkb.code.scripts import Scripts

__all__ = ["ScriptError", "Scripts", "read_only"]
Function = TypeVar("Function", bound=Callable[..., Any])


def read_only(function: Function) -> Function:
    """Mark a registered function as free of side effects, so that a dry run may call it."""
    vars(function)["read_only"] = True
    return function


def __getattr__(name: str) -> Any:
    # The server imports this package as it starts, and the sandbox only for its first script.
    if name in ("Scripts", "ScriptError"):
        from pkb.code import scripts

        return getattr(scripts, name)
    raise AttributeError(f"module 'pkb.code' has no attribute {name!r}")
