"""Daily notes, where and how the vault's Obsidian settings would make them."""

import json
import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

from pkb.errors import InvalidInput
from pkb.formats.text import decode
from pkb.sources.base import NoteStore

PREFIX = "daily:"
_DEFAULT_FORMAT = "YYYY-MM-DD"
_NEARBY = {"yesterday": -1, "today": 0, "tomorrow": 1}
# Not `calendar`'s, which follow the locale of the process.
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_TOKEN = re.compile(
    r"\[([^\[\]]*)\]|\\(.)|YYYY|YY|gggg|gg|GGGG|GG|[MDQwW]o|M{1,4}|D{1,4}|d{1,4}|ww?|WW?|HH?|hh?|mm?|ss?|[QEeAaX]"
)
_PLACEHOLDER = re.compile(
    r"\{\{\s*(title|date|time|yesterday|tomorrow)\s*(?:([+-]\d{1,4})([dw]))?\s*(?::([^{}]+?))?\s*\}\}", re.IGNORECASE
)


def daily_path(store: NoteStore, id: str) -> str:
    """The path of `daily:today` or `daily:2026-03-02`, whether or not that note exists."""
    settings = _settings(store)
    name = format_moment(_moment(id), settings.get("format", _DEFAULT_FORMAT))
    return "/".join(part for part in f"{settings.get('folder', '')}/{name}.md".split("/") if part)


def new_daily_note(store: NoteStore, id: str) -> bytes:
    """The vault's template, filled in for that day."""
    settings, moment = _settings(store), _moment(id)
    path = settings.get("template", "").strip("/").removesuffix(".md") + ".md"
    if store.guards.hides(path):
        return b""
    template = decode(store.read_if_present(store.spelling(path)) or b"")
    day_format = settings.get("format", _DEFAULT_FORMAT)

    def fill(match: re.Match[str]) -> str:
        name, count, unit, wanted = match[1].lower(), int(match[2] or 0), match[3] or "", match[4]
        days = _NEARBY.get(name, 0) + count * (7 if unit.lower() == "w" else 1)
        text = format_moment(moment + timedelta(days), wanted or ("HH:mm" if name == "time" else day_format))
        return text if wanted else text.rpartition("/")[2]

    return _PLACEHOLDER.sub(fill, template.text).encode()


def format_moment(moment: datetime, pattern: str) -> str:
    """As Moment.js does, in English."""
    # Moment's English weeks begin on Sunday, and the first is the one that holds 1 January.
    weekday = moment.isoweekday() % 7
    saturday = moment + timedelta(6 - weekday)
    numbers = {
        "M": moment.month,
        "D": moment.day,
        "DDD": moment.timetuple().tm_yday,
        "Q": (moment.month + 2) // 3,
        "w": (saturday.timetuple().tm_yday + 6) // 7,
        "W": moment.isocalendar().week,
        "H": moment.hour,
        "h": moment.hour % 12 or 12,
        "m": moment.minute,
        "s": moment.second,
    }
    tokens: dict[str, object] = {**numbers, "d": weekday, "e": weekday, "E": moment.isoweekday()}
    for letter, number in numbers.items():
        tokens |= {letter * 2: f"{number:02}", f"{letter}o": _ordinal(number)}
    for letter, year in (("Y", moment.year), ("g", saturday.year), ("G", moment.isocalendar().year)):
        tokens |= {letter * 4: f"{year:04}", letter * 2: f"{year % 100:02}"}
    month, day, half = _MONTHS[moment.month - 1], _WEEKDAYS[moment.weekday()], "AM" if moment.hour < 12 else "PM"
    tokens |= {"MMMM": month, "MMM": month[:3], "dddd": day, "ddd": day[:3], "dd": day[:2], "A": half}
    tokens |= {"a": half.lower(), "DDDD": f"{numbers['DDD']:03}", "X": int(moment.timestamp())}
    return _TOKEN.sub(lambda match: str(tokens.get(match[0], match[1] or match[2] or "")), pattern)


def _ordinal(number: int) -> str:
    return f"{number}{'th' if number % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _moment(id: str) -> datetime:
    day, now = id.removeprefix(PREFIX).strip().lower(), datetime.now().astimezone()
    if day in _NEARBY:
        return now + timedelta(_NEARBY[day])
    with suppress(ValueError):
        if re.fullmatch(r"[1-8]\d{3}-\d\d-\d\d", day):
            return datetime.combine(date.fromisoformat(day), now.timetz())
    raise InvalidInput(f"{id!r} names no day. Use daily:today, daily:yesterday, daily:tomorrow or daily:2026-03-02.")


def _settings(store: NoteStore) -> dict[str, str]:
    """Those of the Periodic Notes plugin where it makes the daily notes, else of the core plugin."""
    periodic = _read(store, ".obsidian/plugins/periodic-notes/data.json").get("daily")
    in_use = b'"periodic-notes"' in (store.app_settings(".obsidian/community-plugins.json") or b"")
    if not (in_use and isinstance(periodic, dict) and periodic.get("enabled")):
        periodic = _read(store, ".obsidian/daily-notes.json")
    return {key: value.strip() for key, value in periodic.items() if isinstance(value, str) and value.strip()}


def _read(store: NoteStore, path: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(settings := json.loads(store.app_settings(path) or b"{}"), dict):
            return settings
    raise InvalidInput(f"{path} is not a JSON object, so the place of daily notes is unknown. Mend that file.")
