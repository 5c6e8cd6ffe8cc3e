"""Notices for answers that a vault's settings put in another light: its templates, and the Tasks plugin's rules."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pkb.index.catalog.statement_check import ColumnsRead
from pkb.index.search.query import ParsedQuery
from pkb.index.search.search import SearchResult
from pkb.index.snapshot import Snapshot
from pkb.sources.obsidian import task_settings, template_settings


class TemplateFolder(NamedTuple):
    path: str
    """As `path:` takes it."""
    numbers: set[int]
    """The numbers of the items in it."""


def template_folders(snapshot: Snapshot, asked: str, among: Iterable[int] | None) -> list[TemplateFolder]:
    """Returns the folders of templates that hold any of these items, or with None, any item.

    A folder that the text `asked` names is left out, since the caller has thought of it.
    """
    folders = []
    for source in snapshot.sources.names:
        for folder in template_settings(snapshot.sources[source]).folders:
            numbers = snapshot.items.numbers_below(source, folder)
            if among is not None:
                numbers = numbers.intersection(among)
            if numbers and folder.casefold() not in asked.casefold():
                path = f"{source}:{folder}" if len(snapshot.sources.names) > 1 else folder
                folders.append(TemplateFolder(path, numbers))
    return folders


def templates_notice(folders: Sequence[TemplateFolder], argument: str) -> str:
    filters = " ".join(f'-path:"{folder.path}"' for folder in folders)
    return f"Templates count as notes here. To leave them out, add {filters} to `{argument}`."


def listed_templates_notice(snapshot: Snapshot, query: ParsedQuery, found: Sequence[SearchResult]) -> str | None:
    """Returns a notice if a query of filters alone, whose hits are taken for a list, has templates among them."""
    notes = [one.item.number for one in found if one.item.kind == "note"]
    if query.words or query.prefixes or not notes:
        return None
    folders = template_folders(snapshot, " ".join(query.values_of("path")), notes)
    return templates_notice(folders, "query") if folders else None


def task_notices(snapshot: Snapshot, statement: str, reads: ColumnsRead, within: Sequence[int] | None) -> Iterator[str]:
    """Says where the Tasks plugin would see other rows than the statement does in the view `tasks`."""
    if not any(view == "tasks" for view, _ in reads):
        return
    for source in snapshot.sources.names:
        settings = task_settings(snapshot.sources[source])
        wanted = settings.global_filter.replace("'", "''")
        if wanted not in statement and snapshot.items.has_task(source, within, lacking=settings.global_filter):
            yield (
                f"In source:{source}, the Tasks plugin counts only the checkboxes that have its global filter. "
                f"These are the rows with instr(text, '{wanted}') > 0."
            )
        lacks_dates = settings.filename_as_scheduled_date and ("tasks", "scheduled") in reads
        if lacks_dates and snapshot.items.has_task(source, within):
            yield (
                f"In source:{source}, the Tasks plugin can take a date in a note's name as `scheduled`, and this view "
                "does not. For the rows with coalesce(due, scheduled, start) IS NULL, look for a date in `id`."
            )
