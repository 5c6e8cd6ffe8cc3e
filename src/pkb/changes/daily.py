"""Daily notes, where and how the vault's Obsidian settings would make them."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

from pkb.errors import InvalidInput
from pkb.formats.note.moment import format_moment
from pkb.formats.text import decode
from pkb.sources.base import NoteStore
from pkb.sources.obsidian import daily_settings

PREFIX = "daily:"
_NEARBY = {"yesterday": -1, "today": 0, "tomorrow": 1}
_PLACEHOLDER = re.compile(
    r"\{\{\s*(title|date|time|yesterday|tomorrow)\s*(?:([+-]\d{1,4})([dw]))?\s*(?::([^{}]+?))?\s*\}\}", re.IGNORECASE
)


def daily_path(store: NoteStore, id: str) -> str:
    """The path of `daily:today` or `daily:2026-03-02`, whether or not that note exists."""
    settings = daily_settings(store)
    name = format_moment(_now_on(_day(id)), settings.format)
    return "/".join(part for part in f"{settings.folder}/{name}.md".split("/") if part)


def names_a_day(id: str) -> bool:
    with suppress(InvalidInput):
        return id.startswith(PREFIX) and bool(_day(id))
    return False


def new_daily_note(store: NoteStore, id: str) -> bytes:
    """The vault's template, filled in for that day."""
    settings, day = daily_settings(store), _day(id)
    path = settings.template.strip("/").removesuffix(".md") + ".md"
    if store.guards.hides(path):
        return b""
    template = decode(store.read_if_present(store.spelling(path)) or b"", store.settings.encoding)

    def fill(match: re.Match[str]) -> str:
        name, count, unit, wanted = match[1].lower(), int(match[2] or 0), match[3] or "", match[4]
        days = _NEARBY.get(name, 0) + count * (7 if unit.lower() == "w" else 1)
        pattern = wanted or ("HH:mm" if name == "time" else settings.format)
        text = format_moment(_now_on(day + timedelta(days)), pattern)
        return text if wanted else text.rpartition("/")[2]

    return _PLACEHOLDER.sub(fill, template.text).encode()


def _day(id: str) -> date:
    day = id.removeprefix(PREFIX).strip().lower()
    if day in _NEARBY:
        return date.today() + timedelta(_NEARBY[day])
    with suppress(ValueError):
        if re.fullmatch(r"[1-8]\d{3}-\d\d-\d\d", day):
            return date.fromisoformat(day)
    raise InvalidInput(f"{id!r} names no day. Use daily:today, daily:yesterday, daily:tomorrow or daily:2026-03-02.")


def _now_on(day: date) -> datetime:
    """With that day's offset from UTC, where the platform knows it."""
    now = datetime.now().astimezone()
    try:
        return datetime.combine(day, now.time()).astimezone()
    except (OverflowError, OSError):
        return datetime.combine(day, now.timetz())
