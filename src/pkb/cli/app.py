"""The list of commands."""

import gc
from collections.abc import Sequence

from cyclopts import App, Parameter

from pkb import __version__

_COMMANDS = {
    "serve": "serve:serve",
    "connect": "connect:connect",
    "add": "sources:add",
    "remove": "sources:remove",
    "sync": "sync:sync",
    "status": "status:status",
    "search": "search:search",
    "show": "search:show",
    "history": "history:history",
    "undo": "history:undo",
    "run": "run:run",
    "allow": "allow:app",
    "upstream": "upstream:app",
    "audit": "audit:audit",
    "ui": "ui:ui",
    "doctor": "doctor:doctor",
    "secret": "secret:app",
    "copy": "copy:copy",
    "completion": "completion:completion",
}

app = App(
    name="pkb",
    help="Your notes, documents and mail for an AI assistant. Begin with `pkb serve ~/Notes`.",
    version=__version__,
    default_parameter=Parameter(negative=()),
)
for name, function in _COMMANDS.items():
    app.command(f"pkb.cli.{function}", name=name)


def run(arguments: Sequence[str]) -> None:
    if list(arguments[:1]) != ["serve"]:
        gc.enable()
    app(arguments, result_action="return_none")
