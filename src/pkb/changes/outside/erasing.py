"""Erases copies and outside changes. It works on the state alone, so the stores need not be open."""

from pathlib import Path

from pkb.config import Config, SourceSettings
from pkb.paths import real_path
from pkb.sources.guards import Guards
from pkb.state.clock import RetentionClock
from pkb.state.copies import Copies, copied_stores
from pkb.state.database import Database
from pkb.state.outside_log import OutsideLog

ABANDONED_DAYS = 90


def erase_store(state: Database, location: str) -> None:
    with state.transaction():
        Copies(state, location).remove_all()
        OutsideLog(state, location).discard_outside()
    state.erase_deleted()


def erase_all(state: Database) -> None:
    for location in copied_stores(state):
        erase_store(state, location)


def erase_abandoned(state: Database, outside_history_days: float) -> None:
    """Erases the copies and outside changes of the stores that nobody has opened for a long time."""
    oldest = RetentionClock(state).ago(max(ABANDONED_DAYS, outside_history_days))
    for location, upkeep in copied_stores(state).items():
        if upkeep < oldest:
            erase_store(state, location)


def erase_excluded(state: Database, location: str, guards: Guards) -> None:
    """Erases the copies and outside changes of excluded notes, also those under the notes' earlier names."""
    copies = Copies(state, location)
    log = OutsideLog(state, location)
    excludes = guards.excludes
    with state.transaction():
        copies.begin_revision()
        paths = list(filter(excludes, copies.stamps("")))
        copies.remove(paths)
        headers = log.outside_headers()
        excluded = {header for header in headers if any(map(excludes, header.paths))}
        moves = [header for header in (*headers, *log.path_changes()) if header.origin]
        for path in {move.path for move in moves if excludes(move.path)}:
            excluded.update(header for header in log.file_history(path) if header.is_outside)
        log.drop(sorted(excluded))
    if paths or excluded:
        state.erase_deleted()


def erase_excluded_in_folders(state: Database, config: Config) -> None:
    """Applies `exclude` to every folder that has copies.

    That includes folders which were only given on a command line, since the stored sources' patterns bind them too.
    """
    stored = {str(source.folder): source for source in config.sources.values()}
    for folder in _folders(state):
        settings = stored.get(str(folder)) or SourceSettings(url=str(folder)).with_overlapping(config.sources.values())
        erase_excluded(state, str(folder), Guards(settings))


def drop_under_other_roots(state: Database, root: Path, path: str) -> None:
    """Purges a file from the roots around or inside `root`, which have their own copy and history of it."""
    for folder in _folders(state):
        if folder == root:
            continue
        real = real_path(folder)
        if (root / path).is_relative_to(real):
            there = (root / path).relative_to(real).as_posix()
            copies, log = Copies(state, str(folder)), OutsideLog(state, str(folder))
            with state.transaction():
                copies.begin_revision()
                copies.remove([there])
                pending = {entry.number for entry in log.pending()}
                headers = [header for header in log.file_history(there) if header.change not in pending]
                log.drop_left_alone(there, headers)
                log.drop(headers)


def _folders(state: Database) -> list[Path]:
    return [Path(location) for location in copied_stores(state) if "://" not in location]
