"""`pkb doctor`: tries each part of the set-up, and says how to mend what fails.

`_checks` below lists the checks. Those in `shell_checks.py` try pkb from this shell, and `client_checks.py` looks at
the server that each MCP client would start.
"""

import asyncio
import sys
from collections.abc import Callable, Coroutine, Iterator, Sequence
from functools import partial
from pathlib import Path

from pkb.cli.doctor import client_checks, shell_checks
from pkb.cli.doctor.entries import ClientEntry, read_entries
from pkb.cli.doctor.findings import Finding
from pkb.cli.options import Folders
from pkb.cli.output import strip_controls
from pkb.config import Config
from pkb.errors import ConfigError, PkbError

Outcome = Finding | list[Finding] | Coroutine[None, None, Finding] | None
Check = tuple[str, Callable[[], Outcome]]
"""A subject to print, and the function that checks it."""


def doctor(*, folders: Folders = ()) -> None:
    """Check the settings, sources, index, model and upstream servers, and what each client's own server will meet."""
    failures = 0
    for subject, check in _checks(folders):
        for finding in _run(check):
            if finding.grade == "FAIL":
                failures += 1
            print(strip_controls(f"{finding.grade:<5} {subject}: {finding.text}"), flush=True)
    if failures:
        sys.exit(f"{failures} of these checks failed.")


def _run(check: Callable[[], Outcome]) -> list[Finding]:
    try:
        outcome = check()
        found = asyncio.run(outcome) if isinstance(outcome, Coroutine) else outcome
    except PkbError as error:
        return [Finding("FAIL", str(error))]
    if isinstance(found, Finding):
        return [found]
    return found or []


def _checks(given: Sequence[Path]) -> Iterator[Check]:
    entries, remarks = read_entries()
    try:
        folders = given if given or Config.load().sources else _connected_folders(entries)
        config = Config.load(folders)
    except ConfigError:
        yield "Settings", partial(shell_checks.check_settings, given)
        return
    yield "Settings", partial(shell_checks.check_settings, folders)
    yield "Own folders", shell_checks.check_own_folders
    for setting, reference in shell_checks.secrets_of(config).items():
        yield f"Secret {setting}", partial(shell_checks.check_secret, reference, setting)
    for name, source in config.sources.items():
        yield f"Source {name}", partial(shell_checks.check_source, name, source)
    yield "Logins", shell_checks.check_unused_logins
    yield "History", partial(shell_checks.check_history, config)
    if config.sources:
        yield "Index", partial(shell_checks.check_index, folders)
    yield "Model", partial(shell_checks.check_model, config)
    for name, upstream in config.upstream.items():
        yield f"Upstream {name}", partial(shell_checks.check_upstream, name, upstream)
    yield "Stateless protocol", partial(shell_checks.check_protocol, folders, "auto")
    yield "Handshake protocol", partial(shell_checks.check_protocol, folders, "legacy")
    for entry in entries:
        yield entry.title, partial(client_checks.check_entry, entry, given)
    for title, remark in remarks.items():
        yield title, partial(Finding, "note", remark)


def _connected_folders(entries: list[ClientEntry]) -> list[Path]:
    """Returns the folders of the first entry that has any, for a user who has only run `pkb connect --folder`."""
    for entry in entries:
        if absolute := [folder for folder in entry.folders if folder.is_absolute()]:
            return absolute
    return []
