"""Lists the commands, and runs the one that the arguments name."""

import gc
from collections.abc import Sequence

from cyclopts import App, Group, Parameter

from pkb import __version__

# The help is here, and not taken from the docstrings, so that listing the commands loads none of them.
_COMMANDS = {
    "Set up": [
        ("add", "sources:add", "Store a folder or an account as a source, or update one."),
        ("remove", "sources:remove", "Forget a source."),
        ("login", "login:login", "Log in to a mail account or an upstream server, with OAuth."),
        ("logout", "logout:logout", "Erase a login."),
        ("connect", "connect:connect", "Add pkb to an assistant's settings."),
        ("secret", "secret:app", "Keep passwords and tokens in the system keyring."),
        ("completion", "completion:completion", "Complete pkb's commands in your shell."),
    ],
    "Use": [
        ("serve", "serve:serve", "Serve over MCP, as an assistant starts it."),
        ("search", "search:search", "Search notes, documents and mail."),
        ("sql", "questions:sql", "Count, group and list with one SELECT."),
        ("grep", "questions:grep", "Print every line that holds a string or matches a pattern."),
        ("show", "search:show", "Print an item's text."),
        ("ui", "ui:ui", "Search, read and undo in your web browser."),
        ("history", "history:history", "List the changes made through pkb, with their diffs."),
        ("undo", "history:undo", "Take a change back."),
    ],
    "Scripts": [
        ("run", "run:run", "Run a Python script in the sandbox."),
        ("allow", "allow:app", "Let scripts run a program without asking."),
        ("upstream", "upstream:app", "Offer the tools of other MCP servers to scripts."),
        ("audit", "audit:audit", "Show what scripts ran, and what was asked and answered."),
    ],
    "Maintain": [
        ("sync", "sync:sync", "Bring the index up to date."),
        ("status", "status:status", "Show what is indexed, and why a file is not."),
        ("doctor", "doctor:doctor", "Check the whole set-up, and say how to mend it."),
        ("copy", "copy:copy", "Copy notes to a folder, a database or a bucket."),
    ],
}


def _build(*, summaries: bool) -> App:
    """Builds the app. The summaries are only for the overview, since they would replace each command's own help."""
    built = App(
        name="pkb",
        help="Your notes, documents and mail for an AI assistant. Begin with `pkb add ~/Notes` and `pkb connect`.",
        version=__version__,
        default_parameter=Parameter(negative=()),
    )
    for title, commands in _COMMANDS.items():
        group = Group.create_ordered(title)
        for place, (name, function, summary) in enumerate(commands):
            described = {"help": summary} if summaries else {}
            built.command(f"pkb.cli.{function}", name=name, group=group, sort_key=place, **described)
    options = Group.create_ordered("Options")
    for flag in ("--help", "--version"):
        built[flag].group = options
    return built


app = _build(summaries=False)


def overview() -> App:
    """Returns an app for listing and completing the commands, which imports none of them."""
    return _build(summaries=True)


def run(arguments: Sequence[str]) -> None:
    if list(arguments[:1]) != ["serve"]:
        gc.set_threshold(100_000)  # Frequent collections would slow the imports that are still to come.
        gc.enable()
    names_command = any(name in arguments for commands in _COMMANDS.values() for name, _, _ in commands)
    chosen = app if names_command else overview()
    chosen(arguments, result_action="return_none")
