"""Code mode: Python scripts in a sandbox, whose edits land together.

with pkb.KnowledgeBase.open("~/Notes") as kb, pkb.code.Scripts(kb) as scripts:
    print(scripts.run('len(await matches("task:todo"))').result)

Read `run.py` first: `Run.advance` is the outline of a run. Each part of a run's state has one owner.

- `Run` has the code, the session, and the sandbox's snapshot of a suspended script.
- `host.ScriptHost` routes the script's calls. It has the printed output, and what is counted against the limits.
- `staging.Staging` performs operations. It has the draft, the versions read, the changes made and their notices.
- `gate.Gate` takes the calls that leave the knowledge base. It has the grants, and the calls that wait or have run.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pkb.code.sandbox import ScriptError
    from pkb.code.scripts import Scripts

__all__ = ["ScriptError", "Scripts", "read_only"]
Function = TypeVar("Function", bound=Callable[..., Any])


def read_only(function: Function) -> Function:
    """Marks a registered function as free of side effects, so that a dry run may call it."""
    vars(function)["read_only"] = True
    return function


def __getattr__(name: str) -> Any:
    # The server imports this package as it starts, and the sandbox only for its first script.
    if name in ("Scripts", "ScriptError"):
        from pkb.code import scripts

        return getattr(scripts, name)
    raise AttributeError(f"module 'pkb.code' has no attribute {name!r}")
