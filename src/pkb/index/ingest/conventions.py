"""How a source's files are read, as its settings and its vault say now."""

from functools import partial

from pkb.formats.table import PICTURE, is_picture
from pkb.index.catalog import Catalog, maintenance
from pkb.index.catalog.records import Conventions, HowRead
from pkb.sources.base import Source
from pkb.sources.obsidian import daily_format


def follow_conventions(catalog: Catalog, source: Source) -> None:
    """What was read by other conventions is read again."""
    before = catalog.files.conventions(source.name)
    now = Conventions(source.settings.encoding, source.settings.pictures, daily_format(source))
    if now != before:
        maintenance.use_conventions(catalog, source.name, now, partial(_may_differ, before, now))


def _may_differ(before: Conventions, now: Conventions, item: HowRead) -> bool:
    if item.encoding and before.encoding != now.encoding:
        return True
    if item.kind == "note":
        return before.daily_format != now.daily_format and any(map(str.isdigit, item.path))
    return before.pictures != now.pictures and (item.format == PICTURE.name or is_picture(item.title))
