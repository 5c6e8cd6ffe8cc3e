"""Finds and creates daily notes, following the vault's Obsidian settings."""

import posixpath
import re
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


def daily_path(store: NoteStore, id: str) -> str:
    """Returns the path of `daily:today` or `daily:2026-03-02`, whether or not that note exists."""
    return _path_for(_parse_day(id), daily_settings(store))


def day_of_note(store: NoteStore, path: str) -> date | None:
    """Returns the day whose daily note has this path, or None for any other path."""
    day = day_of_path(path.removesuffix(".md"), daily_format(store) or DailySettings().format)
    with suppress(InvalidInput):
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
    if daily_settings(store) != DailySettings():
        return None
    dated = snapshot.files.named_by_date(store.name)
    folders = sorted({posixpath.dirname(other) for other in dated if not store.guards.why_hidden(other)})
    if not folders or posixpath.dirname(path) in folders:
        return None
    ids = [snapshot.sources.id_of(store.name, folder) for folder in folders]
    return (
        f"The other notes that are named by date are in {listed(ids)}. "
        "If daily notes belong there, set their `folder` in .obsidian/daily-notes.json."
    )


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
