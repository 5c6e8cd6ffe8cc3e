"""Has a source's files read again when the settings by which they were read have changed."""

from functools import partial

from pkb.formats.table import PICTURE, is_picture
from pkb.index.catalog import Catalog, maintenance
from pkb.index.catalog.records import ItemFacts, ReadSettings
from pkb.sources.base import Source
from pkb.sources.obsidian import daily_format


def apply_read_settings(catalog: Catalog, source: Source) -> None:
    """Compares the stored settings with what the source's configuration and its vault say now."""
    before = catalog.files.read_settings(source.name)
    now = ReadSettings(source.settings.encoding, source.settings.pictures, daily_format(source))
    if now != before:
        maintenance.use_read_settings(catalog, source.name, now, partial(_may_differ, before, now))


def _may_differ(before: ReadSettings, now: ReadSettings, item: ItemFacts) -> bool:
    if item.encoding and before.encoding != now.encoding:
        return True
    if item.kind == "note":
        may_be_daily_note = any(map(str.isdigit, item.path))
        return before.daily_format != now.daily_format and may_be_daily_note
    return before.pictures != now.pictures and (item.format == PICTURE.name or is_picture(item.title))
