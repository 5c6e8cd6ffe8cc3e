"""Reads the settings that Obsidian keeps in a vault. Nothing is cached, so a change takes effect at once."""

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
# NON_TASK counts as cancelled, because the plugin's `not done` filter leaves out both.
_STATUS_OF_TYPE = {"IN_PROGRESS": "doing", "DONE": "done", "CANCELLED": "cancelled", "NON_TASK": "cancelled"}


class DailySettings(NamedTuple):
    folder: str = ""
    format: str = "YYYY-MM-DD"
    template: str = ""


class TemplateSettings(NamedTuple):
    folders: list[str]
    """The template folder of the core plugin, and then that of Templater."""
    date_format: str
    time_format: str


class AttachmentSettings(NamedTuple):
    folder: str | None
    """The folder for attachments, relative to the vault's top, which is "". None if the vault sets none."""
    markdown_links: bool
    shortest_links: bool


class TaskSettings(NamedTuple):
    """The settings of the Tasks plugin."""

    statuses: dict[str, str]
    """The status that each checkbox mark stands for, as in `task_statuses`."""
    global_filter: str
    inline_fields: bool
    set_done_date: bool
    set_created_date: bool
    recurrence_on_next_line: bool
    remove_scheduled_date: bool
    filename_as_scheduled_date: bool


def daily_settings(source: Source) -> DailySettings:
    """Returns the settings of the Periodic Notes plugin if it makes the daily notes, and else the core plugin's."""
    settings = _read_daily_file(source, ".obsidian/plugins/periodic-notes/data.json").get("daily")
    in_use = b'"periodic-notes"' in _read_bytes(source, ".obsidian/community-plugins.json")
    if not (in_use and isinstance(settings, dict) and settings.get("enabled")):
        settings = _read_daily_file(source, ".obsidian/daily-notes.json")
    texts = {key: value.strip() for key, value in settings.items() if isinstance(value, str)}
    return DailySettings(**{key: texts[key] for key in DailySettings._fields if texts.get(key)})


def daily_format(source: Source) -> str | None:
    """Returns the Moment.js pattern of daily notes' paths, without `.md`, or None if the vault has no readable one."""
    try:
        daily = daily_settings(source)
    except InvalidInput:
        return None
    if not daily.folder and daily.format == DailySettings().format:
        return None
    folders = [as_literal(name) for name in daily.folder.split("/") if name]
    return "/".join([*folders, daily.format.strip("/")])


def template_settings(source: Source) -> TemplateSettings:
    core = _read_texts(source, ".obsidian/templates.json")
    templater = _read_texts(source, ".obsidian/plugins/templater-obsidian/data.json")
    folders = [core.get("folder", "").strip("/"), templater.get("templates_folder", "").strip("/")]
    return TemplateSettings(
        folders=list(dict.fromkeys(filter(None, folders))),
        date_format=core.get("dateFormat", "YYYY-MM-DD"),
        time_format=core.get("timeFormat", "HH:mm"),
    )


def attachment_settings(source: Source) -> AttachmentSettings:
    """Returns where attachments go, and how links are written.

    In Obsidian, `./` and `./files` are relative to the open note. pkb has none, so it takes them from the top.
    """
    settings = _read_object(source, ".obsidian/app.json") or {}
    folder = settings.get("attachmentFolderPath")
    return AttachmentSettings(
        folder=f"{folder.strip()}/".removeprefix("./").strip("/") if isinstance(folder, str) else None,
        markdown_links=settings.get("useMarkdownLinks") is True,
        shortest_links=settings.get("newLinkFormat") not in ("relative", "absolute"),
    )


def is_vault(source: Source) -> bool:
    """Whether Obsidian has opened the source as a vault."""
    return bool(_read_bytes(source, ".obsidian/app.json"))


def texts_in_settings(source: Source) -> dict[str, list[str]]:
    """Returns all the text values of each settings file that may name a note or a folder."""
    return {path: texts_of(_read_object(source, path)) for path in _FILES_WITH_PATHS}


def excluded_files(source: Source) -> tuple[str, ...]:
    """Returns the filters under "Excluded files". Each is the start of a path, or a `/regular expression/`."""
    filters = (_read_object(source, ".obsidian/app.json") or {}).get("userIgnoreFilters")
    if not isinstance(filters, list):
        return ()
    texts = (printable(one).strip() for one in filters if isinstance(one, str))
    return tuple(filter(None, texts))


def property_types(source: Source) -> dict[str, str]:
    """Returns the type that the user has given each property, such as `date` or `number`, by its name."""
    types = (_read_object(source, ".obsidian/types.json") or {}).get("types")
    return {name: type for name, type in types.items() if isinstance(type, str)} if isinstance(types, dict) else {}


def task_statuses(source: Source) -> dict[str, str]:
    """Maps each checkbox mark to `todo`, `doing`, `done` or `cancelled`. Any other mark means `todo`."""
    return task_settings(source).statuses


def task_settings(source: Source) -> TaskSettings:
    """Returns the Tasks plugin's settings, with its defaults for what is missing or damaged."""
    settings = _read_object(source, _TASKS_FILE) or {}
    global_filter = settings.get("globalFilter")
    return TaskSettings(
        statuses=_statuses(settings),
        global_filter=global_filter if isinstance(global_filter, str) else "",
        inline_fields=settings.get("taskFormat") == "dataview",
        set_done_date=settings.get("setDoneDate") is not False,
        set_created_date=settings.get("setCreatedDate") is True,
        recurrence_on_next_line=settings.get("recurrenceOnNextLine") is True,
        remove_scheduled_date=settings.get("removeScheduledDateOnRecurrence") is True,
        filename_as_scheduled_date=settings.get("useFilenameAsScheduledDate") is True,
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
    statuses = []
    for group in (groups.get("coreStatuses"), groups.get("customStatuses")):
        if isinstance(group, list):
            statuses += [status for status in group if isinstance(status, dict)]
    return statuses


def _read_daily_file(source: Source, path: str) -> dict[str, Any]:
    if (settings := _read_object(source, path)) is None:
        raise InvalidInput(f"{path} is not a JSON object, so the place of daily notes is unknown. Mend that file.")
    return settings


def _read_texts(source: Source, path: str) -> dict[str, str]:
    """Returns the settings in a file whose value is text and not empty."""
    settings = _read_object(source, path) or {}
    texts = {key: printable(value).strip() for key, value in settings.items() if isinstance(value, str)}
    return {key: text for key, text in texts.items() if text}


def _read_object(source: Source, path: str) -> dict[str, Any] | None:
    """Returns the JSON object in a settings file: empty if there is no such file, and None if it is damaged."""
    with suppress(ValueError, RecursionError):
        if isinstance(settings := json.loads(_read_bytes(source, path) or b"{}"), dict):
            return settings
    return None


def _read_bytes(source: Source, path: str) -> bytes:
    if not isinstance(source, NoteStore):
        return b""
    return source.app_settings(path) or b""
