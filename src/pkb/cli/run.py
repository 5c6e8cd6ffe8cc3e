"""`pkb run`: a script from a file."""

import json
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pkb.cli.options import AsJson, Folders, open_base
from pkb.cli.output import print_json, strip_controls
from pkb.code.calls import Answer, Call
from pkb.errors import InvalidInput

_ANSWERS: dict[str, Answer] = {
    "y": "allow",
    "yes": "allow",
    "allow": "allow",
    "s": "allow_session",
    "allow_session": "allow_session",
}


def run(
    script: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    dry_run: bool = False,
    read_only: bool = False,
    as_json: AsJson = False,
    folder: Folders = (),
) -> None:
    """Run a Python script in the sandbox, as `execute_code` does: `pkb run retag.py --dry-run`.

    Args:
        script: The script's file, or - for standard input.
        dry_run: Print the diff. Change nothing and run no program.
        read_only: Refuse every edit.
    """
    from pkb.code.scripts import Scripts

    try:
        code = sys.stdin.read() if script == "-" else Path(script).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InvalidInput(f"Cannot read the script {script} as UTF-8 text: {error}.") from error
    with open_base(folder, read_only=read_only) as kb, Scripts(kb) as scripts:
        outcome = scripts.run(code, dry_run=dry_run, ask=_ask if sys.stdin.isatty() else None)
    if as_json:
        print_json(outcome)
        return
    print(strip_controls(outcome.stdout + (outcome.diff or "")), end="")
    if isinstance(outcome.result, str):
        print(strip_controls(outcome.result))
    elif outcome.result is not None:
        print(strip_controls(json.dumps(outcome.result, ensure_ascii=False, indent=2)))
    for change in outcome.changes:
        print(f"Saved. To revert: pkb undo {change}", file=sys.stderr)
    if outcome.notice:
        print(strip_controls(outcome.notice), file=sys.stderr)


def _ask(call: Call) -> Answer:
    print(f"{call.question()}\n[y] allow  [s] allow_session  [N] deny: ", end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    return _ANSWERS.get(line.strip().lower(), "deny") if line else "cancel"
