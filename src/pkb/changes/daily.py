"""Finds and creates daily notes, following the vault's Obsidian settings or else the folders that it has."""

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta

from pkb.changes.editing.placeholders import NEARBY_DAYS, TemplateFiller, now_on, unfilled_notice
from pkb.changes.notices import listed
from pkb.errors import InvalidInput
from pkb.formats.names import fold_name, name_key
from pkb.formats.note.moment import day_of_path, format_moment
from pkb.formats.text import decode
from pkb.index.snapshot import Snapshot
from pkb.sources.base import NoteStore
from pkb.sources.obsidian import DailySettings, daily_format, daily_settings

PREFIX = "daily:"
_NO_SETTINGS = DailySettings()
_FOLDER_WORDS = ("daily", "dailies", "journal", "diary")


def daily_path(store: NoteStore, id: str, find_dated_folders: Callable[[], list[str]]) -> str:
    """Returns the path of `daily:today` or `daily:2026-03-02`, whether or not that note exists.

    `find_dated_folders` gives the store's `dated_folders`. It is called only for a vault without settings.
    """
    day, settings = _parse_day(id), daily_settings(store)
    if settings == _NO_SETTINGS:
        settings = DailySettings(folder=_evident_folder(find_dated_folders()))
    return _path_for(day, settings)


def dated_folders(snapshot: Snapshot, store: NoteStore) -> list[str]:
    """Returns the folders that hold a note with a name like `2026-03-02.md`. The top folder is ""."""
    paths = snapshot.files.named_by_date(store.name)
    return sorted({posixpath.dirname(path) for path in paths if not store.guards.why_hidden(path)})


def day_of_note(store: NoteStore, path: str) -> date | None:
    """Returns the day whose daily note has this path, or None for any other path."""
    day = day_of_path(path.removesuffix(".md"), daily_format(store) or _NO_SETTINGS.format)
    folder, name = posixpath.split(path)
    with suppress(InvalidInput):
        if daily_settings(store) == _NO_SETTINGS and _is_named_for_days(folder):
            return day_of_path(name.removesuffix(".md"), _NO_SETTINGS.format)
        if day and fold_name(_path_for(day, daily_settings(store))) == fold_name(path):
            return day
    return None


def is_daily_id(id: str) -> bool:
    if not id.startswith(PREFIX):
        return False
    try:
        _parse_day(id)
    except InvalidInput:
        return False
    return True


def new_daily_note(store: NoteStore, id: str) -> tuple[bytes, str | None]:
    """Returns the vault's daily template, filled in for that day, and a notice about what could not be."""
    settings, day = daily_settings(store), _parse_day(id)
    if not settings.template:
        return b"", None
    path = settings.template.strip("/").removesuffix(".md") + ".md"
    data = None if store.guards.why_hidden(path) else store.read_if_present(store.spelling(path))
    if data is None:
        return b"", "The template for daily notes is missing or excluded, so the note was made without it."
    template = decode(data, store.settings.encoding).text

    def name_on(moment: datetime) -> str:
        return format_moment(moment, settings.format).rpartition("/")[2]

    filler = TemplateFiller(name_on(now_on(day)), day, name_on)
    return filler.fill(template).encode(), unfilled_notice(template)


def namesakes_notice(snapshot: Snapshot, store: NoteStore, path: str) -> str | None:
    """Names the notes in other folders that may be the daily note which is missing at `path`."""
    # With a format like `YYYY/MM/DD`, the file's name alone does not tell the day.
    depth = daily_settings(store).format.strip("/").count("/") + 1
    ending = fold_name("/" + "/".join(path.split("/")[-depth:]))
    ids = [
        snapshot.sources.id_of(store.name, other)
        for other in sorted(snapshot.files.named(store.name, name_key(path)))
        if other != path and fold_name(f"/{other}").endswith(ending) and not store.guards.why_hidden(other)
    ]
    if not ids:
        return _other_folders_notice(snapshot, store, path)
    return (
        f"A note of that name is elsewhere: {listed(ids)}. "
        "If daily notes belong there, set their folder in Obsidian's settings."
    )


def _other_folders_notice(snapshot: Snapshot, store: NoteStore, path: str) -> str | None:
    """Says where the notes that are named by date are, if no setting chose the folder of `path` and it has none."""
    if daily_settings(store) != _NO_SETTINGS:
        return None
    folders = dated_folders(snapshot, store)
    if not folders or posixpath.dirname(path) in folders:
        return None
    ids = [snapshot.sources.id_of(store.name, folder) for folder in folders]
    return (
        f"The other notes that are named by date are in {listed(ids)}. "
        "If daily notes belong there, set their `folder` in .obsidian/daily-notes.json."
    )


def _evident_folder(dated: list[str]) -> str:
    """Returns the only one of these folders that is named for daily notes, unless the top is among them. Else the top.

    The name matters, because the notes of meetings or trips are named by date too.
    """
    named = [folder for folder in dated if _is_named_for_days(folder)]
    return named[0] if len(named) == 1 and "" not in dated else ""


def _is_named_for_days(folder: str) -> bool:
    name = fold_name(posixpath.basename(folder))
    return any(word in name for word in _FOLDER_WORDS)


def _path_for(day: date, settings: DailySettings) -> str:
    name = format_moment(now_on(day), settings.format)
    return "/".join(part for part in f"{settings.folder}/{name}.md".split("/") if part)


def _parse_day(id: str) -> date:
    day = id.removeprefix(PREFIX).strip().lower()
    if day in NEARBY_DAYS:
        return date.today() + timedelta(NEARBY_DAYS[day])
    with suppress(ValueError):
        if re.fullmatch(r"[1-8]\d{3}-\d\d-\d\d", day):
            return date.fromisoformat(day)
    raise InvalidInput(f"{id!r} names no day. Use daily:today, daily:yesterday, daily:tomorrow or daily:2026-03-02.")
