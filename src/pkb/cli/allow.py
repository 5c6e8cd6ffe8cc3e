"""`pkb allow`: what scripts may run without asking."""

import shlex
from typing import Annotated, Any

from cyclopts import App, Parameter

from pkb.cli.config_editing import editing_config
from pkb.code.rules import Rule
from pkb.config import Config
from pkb.errors import InvalidInput, NotFound

# The options after the program are the program's, `--help` and `--version` too.
app = App(
    name="allow",
    usage="Usage: pkb allow [--remove] [PROGRAM [ARG ...]]",
    help_flags=[],
    version_flags=[],
    end_of_options_delimiter="",
)


@app.default
def allow(*words: Annotated[str, Parameter(allow_leading_hyphen=True, show=False)]) -> None:
    """Let scripts run a program without asking, or list the rules.

    ```
    pkb allow git log --oneline         with any further arguments but options
    pkb allow jq "*"                    a final * allows options too
    pkb allow --upstream SERVER TOOL    a tool of an upstream server
    pkb allow --remove git log          removes a rule, or a tool with --upstream
    ```

    A program runs with your rights, and is not bound by `exclude` or `protect`.
    """
    remove = words[:1] == ("--remove",)
    if remove:
        words = words[1:]
    if words[:1] in (("--",), ("--remove",)):
        words = words[1:]
    match words:
        case ["--help" | "-h"]:
            app.help_print([])
        case [] if not remove:
            print("\n".join(Config.load().code.allow) or "No program is allowed. Try `pkb allow git log`.")
        case ["--upstream", server, tool]:
            _update_tools(server, tool, remove)
        case [program, *arguments] if not program.startswith("-"):
            _update_rules(_rule_of(program, arguments), remove)
        case _:
            raise InvalidInput("Write `pkb allow [--remove] PROGRAM [ARG ...]`, or see `pkb allow --help`.")


def _rule_of(program: str, arguments: list[str]) -> str:
    """Returns the text of a rule. A single word is taken as a whole rule, and a final `*` is left unquoted."""
    if not arguments:
        return program
    if arguments[-1] == "*":
        return shlex.join([program, *arguments[:-1]]) + " *"
    return shlex.join([program, *arguments])


def _update_rules(text: str, remove: bool) -> None:
    with editing_config() as config:
        rules = config.setdefault("code", {}).setdefault("allow", [])
        # A rule that was mistyped in the file can be removed as it is spelt there.
        rule = text if remove and text in rules else str(Rule.parse(text))
        _add_or_remove(rules, rule, remove)
    print(f"Scripts {'no longer' if remove else 'now'} run `{rule}` without asking.")


def _update_tools(server: str, tool: str, remove: bool) -> None:
    with editing_config() as config:
        if (settings := config.get("upstream", {}).get(server)) is None:
            raise NotFound(f"There is no upstream server {server!r}. See `pkb upstream list`.")
        _add_or_remove(settings.setdefault("allow", []), tool, remove)
        if not remove and tool in settings.get("ask", []):
            settings["ask"].remove(tool)
    change = f"Removed {tool} from" if remove else f"Added {tool} to"
    print(f"{change} the allowed tools of {server}.")


def _add_or_remove(entries: Any, entry: str, remove: bool) -> None:
    if remove and entry not in entries:
        raise NotFound(f"`{entry}` is not among those allowed: {', '.join(entries) or 'none is'}.")
    if remove:
        entries.remove(entry)
    elif entry not in entries:
        entries.append(entry)
