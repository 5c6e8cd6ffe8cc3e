"""`pkb doctor`: tries each part of the set-up, and says how to mend what fails."""

import asyncio
import sys
from collections.abc import Callable, Coroutine, Iterator, Sequence
from functools import partial
from pathlib import Path

from pkb.cli.doctor import connections, parts
from pkb.cli.doctor.entries import Entry, read_entries
from pkb.cli.doctor.findings import Finding
from pkb.cli.options import Folders, strip_controls
from pkb.config import Config
from pkb.errors import ConfigError, PkbError

Outcome = Finding | list[Finding] | Coroutine[None, None, Finding] | None
Check = tuple[str, Callable[[], Outcome]]


def doctor(*, folders: Folders = ()) -> None:
    """Check the settings, sources, index, model and upstream servers, and what each client's own server will meet."""
    failures = 0
    for subject, check in _checks(folders):
        for finding in _run(check):
            failures += finding.grade == "FAIL"
            print(strip_controls(f"{finding.grade:<5} {subject}: {finding.text}"), flush=True)
    if failures:
        sys.exit(f"{failures} of these checks failed.")


def _run(check: Callable[[], Outcome]) -> list[Finding]:
    try:
        outcome = check()
        found = asyncio.run(outcome) if isinstance(outcome, Coroutine) else outcome
    except PkbError as error:
        return [Finding("FAIL", str(error))]
    return [found] if isinstance(found, Finding) else found or []


def _checks(given: Sequence[Path]) -> Iterator[Check]:
    entries, remarks = read_entries()
    try:
        folders = given if given or Config.load().sources else _connected_folders(entries)
        config = Config.load(folders)
    except ConfigError:
        yield "Settings", partial(parts.settings, given)
        return
    yield "Settings", partial(parts.settings, folders)
    yield "Own folders", parts.own_folders
    for setting, reference in parts.secrets_of(config).items():
        yield f"Secret {setting}", partial(parts.secret, reference, setting)
    for name, source in config.sources.items():
        yield f"Source {name}", partial(parts.source, name, source)
    yield "Logins", parts.unused_logins
    yield "History", partial(parts.history, config)
    if config.sources:
        yield "Index", partial(parts.index, folders)
    yield "Model", partial(parts.model, config)
    for name, upstream in config.upstream.items():
        yield f"Upstream {name}", partial(parts.upstream, name, upstream)
    yield "Stateless protocol", partial(parts.handshake, folders, "auto")
    yield "Handshake protocol", partial(parts.handshake, folders, "legacy")
    for entry in entries:
        yield entry.title, partial(connections.check, entry, given)
    for title, remark in remarks.items():
        yield title, partial(Finding, "note", remark)


def _connected_folders(entries: list[Entry]) -> list[Path]:
    """Whoever has only run `pkb connect --folder` has stored no source."""
    absolute = ([folder for folder in entry.folders if folder.is_absolute()] for entry in entries)
    return next(filter(None, absolute), [])
