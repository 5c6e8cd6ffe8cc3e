"""The settings that Obsidian keeps in a vault. They are read anew each time, so a change takes effect at once."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

from pkb.errors import InvalidInput
from pkb.formats.charsets import printable
from pkb.formats.note.moment import as_literal
from pkb.formats.note.note import texts_of
from pkb.sources.base import NoteStore, Source

_TASKS_FILE = ".obsidian/plugins/obsidian-tasks-plugin/data.json"
_FILES_WITH_PATHS = [
    *(f".obsidian/{name}.json" for name in ("app", "bookmarks", "daily-notes", "templates", "zk-prefixer")),
    *(f".obsidian/plugins/{name}/data.json" for name in ("periodic-notes", "quickadd", "templater-obsidian")),
]
_FIXED_STATUSES = {" ": "todo", "/": "doing", "x": "done", "X": "done", "-": "cancelled"}
# The plugin's `not done` leaves out what is marked as no task at all, just as it does a cancelled one.
_STATUS_OF_TYPE = {"IN_PROGRESS": "doing", "DONE": "done", "CANCELLED": "cancelled", "NON_TASK": "cancelled"}


class DailySettings(NamedTuple):
    folder: str = ""
    format: str = "YYYY-MM-DD"
    template: str = ""


class TemplateSettings(NamedTuple):
    folders: list[str]
    """That of the core plugin, and then Templater's."""
    date_format: str
    time_format: str


class AttachmentSettings(NamedTuple):
    folder: str | None
    """From the top, which is "". None if the vault sets none."""
    markdown_links: bool
    shortest_links: bool


class TaskSettings(NamedTuple):
    """Those of the Tasks plugin."""

    statuses: dict[str, str]
    """As `task_statuses` gives them."""
    global_filter: str
    inline_fields: bool
    set_done_date: bool
    set_created_date: bool
    recurrence_on_next_line: bool
    remove_scheduled_date: bool


def daily_settings(source: Source) -> DailySettings:
    """Those of the Periodic Notes plugin where it makes the daily notes, else of the core plugin."""
    settings = _daily_file(source, ".obsidian/plugins/periodic-notes/data.json").get("daily")
    in_use = b'"periodic-notes"' in _bytes_of(source, ".obsidian/community-plugins.json")
    if not (in_use and isinstance(settings, dict) and settings.get("enabled")):
        settings = _daily_file(source, ".obsidian/daily-notes.json")
    texts = {key: value.strip() for key, value in settings.items() if isinstance(value, str)}
    return DailySettings(**{key: texts[key] for key in DailySettings._fields if texts.get(key)})


def daily_format(source: Source) -> str | None:
    """The Moment.js pattern of the daily notes' paths, without `.md`. None if the vault sets none that can be read."""
    try:
        folder, format, _ = daily_settings(source)
    except InvalidInput:
        return None
    if not folder and format == DailySettings().format:
        return None
    folders = [as_literal(name) for name in folder.split("/") if name]
    return "/".join([*folders, format.strip("/")])


def template_settings(source: Source) -> TemplateSettings:
    core = _texts_in(source, ".obsidian/templates.json")
    templater = _texts_in(source, ".obsidian/plugins/templater-obsidian/data.json")
    folders = [core.get("folder", "").strip("/"), templater.get("templates_folder", "").strip("/")]
    return TemplateSettings(
        folders=list(dict.fromkeys(filter(None, folders))),
        date_format=core.get("dateFormat", "YYYY-MM-DD"),
        time_format=core.get("timeFormat", "HH:mm"),
    )


def attachment_settings(source: Source) -> AttachmentSettings:
    """`./` and `./files` start from the current note. There is none, so they start from the top."""
    settings = _object_in(source, ".obsidian/app.json") or {}
    folder = settings.get("attachmentFolderPath")
    return AttachmentSettings(
        folder=f"{folder.strip()}/".removeprefix("./").strip("/") if isinstance(folder, str) else None,
        markdown_links=settings.get("useMarkdownLinks") is True,
        shortest_links=settings.get("newLinkFormat") not in ("relative", "absolute"),
    )


def is_vault(source: Source) -> bool:
    """Whether Obsidian has opened it."""
    return bool(_bytes_of(source, ".obsidian/app.json"))


def settings_texts(source: Source) -> dict[str, list[str]]:
    """By each file of settings that may name a note or a folder, all of its values."""
    return {path: texts_of(_object_in(source, path)) for path in _FILES_WITH_PATHS}


def excluded_files(source: Source) -> tuple[str, ...]:
    """The filters under "Excluded files". Each is the start of a path, or a `/regular expression/`."""
    filters = (_object_in(source, ".obsidian/app.json") or {}).get("userIgnoreFilters")
    if not isinstance(filters, list):
        return ()
    texts = (printable(one).strip() for one in filters if isinstance(one, str))
    return tuple(filter(None, texts))


def property_types(source: Source) -> dict[str, str]:
    """By a property's name, the type that the user has given it, such as `date` or `number`."""
    types = (_object_in(source, ".obsidian/types.json") or {}).get("types")
    return {name: type for name, type in types.items() if isinstance(type, str)} if isinstance(types, dict) else {}


def task_statuses(source: Source) -> dict[str, str]:
    """By a checkbox's mark: `todo`, `doing`, `done` or `cancelled`. A mark that is missing is `todo`."""
    return task_settings(source).statuses


def task_settings(source: Source) -> TaskSettings:
    """The plugin's defaults stand in for what is missing or damaged."""
    settings = _object_in(source, _TASKS_FILE) or {}
    global_filter = settings.get("globalFilter")
    return TaskSettings(
        statuses=_statuses(settings),
        global_filter=global_filter if isinstance(global_filter, str) else "",
        inline_fields=settings.get("taskFormat") == "dataview",
        set_done_date=settings.get("setDoneDate") is not False,
        set_created_date=settings.get("setCreatedDate") is True,
        recurrence_on_next_line=settings.get("recurrenceOnNextLine") is True,
        remove_scheduled_date=settings.get("removeScheduledDateOnRecurrence") is True,
    )


def _statuses(settings: dict[str, Any]) -> dict[str, str]:
    statuses = dict(_FIXED_STATUSES)
    for status in _listed_statuses(settings):
        mark = status.get("symbol")
        if isinstance(mark, str) and len(mark) == 1 and printable(mark) == mark:
            statuses.setdefault(mark, _STATUS_OF_TYPE.get(str(status.get("type")), "todo"))
    return statuses


def _listed_statuses(settings: dict[str, Any]) -> list[dict[str, Any]]:
    groups = settings.get("statusSettings")
    if not isinstance(groups, dict):
        return []
    lists = [groups.get("coreStatuses"), groups.get("customStatuses")]
    return [status for listed in lists if isinstance(listed, list) for status in listed if isinstance(status, dict)]


def _daily_file(source: Source, path: str) -> dict[str, Any]:
    if (settings := _object_in(source, path)) is None:
        raise InvalidInput(f"{path} is not a JSON object, so the place of daily notes is unknown. Mend that file.")
    return settings


def _texts_in(source: Source, path: str) -> dict[str, str]:
    """The settings in that file whose value is text, and not empty."""
    settings = _object_in(source, path) or {}
    texts = {key: printable(value).strip() for key, value in settings.items() if isinstance(value, str)}
    return {key: text for key, text in texts.items() if text}


def _object_in(source: Source, path: str) -> dict[str, Any] | None:
    """Empty if there is no such file, and None if it is damaged."""
    with suppress(ValueError, RecursionError):
        if isinstance(settings := json.loads(_bytes_of(source, path) or b"{}"), dict):
            return settings
    return None


def _bytes_of(source: Source, path: str) -> bytes:
    return (source.app_settings(path) if isinstance(source, NoteStore) else None) or b""
