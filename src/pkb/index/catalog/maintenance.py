"""Changes to the catalog as a whole: applying new settings, and erasing what nothing uses."""

import json
from collections.abc import Callable, Mapping

from pkb.index.catalog.catalog import Catalog
from pkb.index.catalog.failures import OVER_A_LIMIT
from pkb.index.catalog.recorder import recording
from pkb.index.catalog.records import ItemFacts, ReadSettings
from pkb.index.catalog.schema import IN_LIST, detail

_IS_JUNK = f"json_extract({detail('is_junk')})"


def stored_limits(catalog: Catalog) -> str:
    rows = catalog.database.run("SELECT value FROM settings WHERE key = 'limits'")
    return rows[0][0] if rows else "{}"


def use_limits(catalog: Catalog, limits: str) -> None:
    """Stores the limits, given as JSON. If they have changed, whatever was over a limit is read again."""
    if stored_limits(catalog) == limits:
        return
    run = catalog.database.run
    over = [json.dumps(OVER_A_LIMIT)]
    with catalog.database.transaction():
        run("REPLACE INTO settings VALUES ('limits', ?)", [limits])
        _outdate_running_jobs(catalog)
        contents = f"SELECT content FROM contents WHERE failure {IN_LIST}"
        for source, file, span in run(f"SELECT source, file, span FROM items WHERE content IN ({contents})", over):
            with recording(catalog, source) as recorder:
                recorder.items.delete_in_spans(file, [span])
                recorder.read_again(file)
        for source, file in run(f"SELECT source, file FROM files WHERE failure {IN_LIST}", over):
            with recording(catalog, source) as recorder:
                recorder.read_again(file)
        run(f"DELETE FROM contents WHERE failure {IN_LIST}", over)


def use_read_settings(
    catalog: Catalog, source: str, wanted: ReadSettings, may_differ: Callable[[ItemFacts], bool]
) -> None:
    """Stores a source's new settings, and has the items read again for which `may_differ` holds."""
    run = catalog.database.run
    with recording(catalog, source) as recorder:
        run("REPLACE INTO read_settings VALUES (?, ?, ?, ?)", [source, *wanted])
        sql = "SELECT file, span, path, kind, format, title, encoding FROM items JOIN files USING (file)"
        rows = run(f"{sql} JOIN contents USING (content) WHERE files.source = ?", [source])
        outdated = {(file, span) for file, span, *item in rows if may_differ(ItemFacts(*item))}
        for file, span in outdated:
            run("UPDATE files SET version = '' WHERE file = ?", [file])
            if span:  # Of a container, only the items that the catalog lacks are read.
                recorder.items.delete_in_spans(file, [span])
        _outdate_running_jobs(catalog)
        if outdated:
            recorder.require_full_scan()


def _outdate_running_jobs(catalog: Catalog) -> None:
    """Renumbers the jobs, so that the outcome of one that began under other settings is dropped."""
    sql = "REPLACE INTO jobs SELECT NULL, task, source, file, attempts, due FROM jobs WHERE file NOT NULL"
    catalog.database.run(sql)


def retry_now(catalog: Catalog) -> None:
    catalog.database.run("UPDATE jobs SET due = 0 WHERE task = 'rescan'")


def needs_cleaning(catalog: Catalog) -> bool:
    recovered = "SELECT 1 FROM sources WHERE attempts AND outage IS NULL"
    return bool(catalog.database.run(f"SELECT 1 FROM maybe_unused UNION ALL {recovered} LIMIT 1"))


def clean(catalog: Catalog) -> None:
    """Drops unused contents, and resets the count of each source's failures.

    The scheduler waits until nothing is left to read, since until then a content may be wanted or a source fail again.
    """
    run = catalog.database.run
    with catalog.database.transaction():
        is_used = "EXISTS (SELECT 1 FROM items WHERE items.content = contents.content)"
        run(f"DELETE FROM contents WHERE content IN maybe_unused AND NOT {is_used}")
        run("DELETE FROM maybe_unused")
        run("UPDATE sources SET attempts = 0 WHERE outage IS NULL")


def has_deleted(catalog: Catalog) -> bool:
    """Whether items have been deleted since the last `erase_deleted`."""
    sql = "SELECT 1 FROM ids WHERE id NOT NULL AND number NOT IN (SELECT number FROM items) LIMIT 1"
    return bool(catalog.database.run(sql))


def erase_deleted(catalog: Catalog) -> None:
    """Leaves no text or name of a deleted item. The text index keeps both until it merges, so it is rebuilt."""
    run = catalog.database.run
    with catalog.database.transaction():
        clean(catalog)
        run("UPDATE ids SET id = NULL WHERE number NOT IN (SELECT number FROM items)")
        run("DELETE FROM messages WHERE thread NOT IN (SELECT thread FROM items JOIN messages USING (message))")
        catalog.changes.reset_text_index()
    catalog.database.erase_deleted()


def forget_files(catalog: Catalog, source: str, is_unwanted: Callable[[str], bool]) -> bool:
    """Removes the files for whose paths `is_unwanted` holds. Returns whether there were any."""
    with recording(catalog, source) as recorder:
        rows = catalog.database.run("SELECT file, path FROM files WHERE source = ?", [source])
        files = [file for file, path in rows if is_unwanted(path)]
        recorder.remove(files)
    return bool(files)


def forget_scan(catalog: Catalog, source: str) -> None:
    """Forgets that a source was scanned, so that it counts as incomplete until it has been listed again."""
    catalog.database.run("DELETE FROM sources WHERE source = ?", [source])
    catalog.database.run("DELETE FROM jobs WHERE file IS NULL AND source = ?", [source])


def forget_source(catalog: Catalog, source: str) -> bool:
    """Removes a source with all its files. Returns whether it had any."""
    forget_scan(catalog, source)
    catalog.database.run("DELETE FROM read_settings WHERE source = ?", [source])
    return forget_files(catalog, source, lambda path: True)


def forget_junk(catalog: Catalog, source: str, is_junk_folder: Callable[[str], bool]) -> bool:
    """Removes the mail that is junk by its label or its folder. Returns whether there was any."""
    sql = f"SELECT file, span, path, {_IS_JUNK} FROM items JOIN files USING (file)"
    with recording(catalog, source) as recorder:
        messages = catalog.database.run(f"{sql} WHERE items.source = ? AND kind = 'message'", [source])
        junk = [(file, span) for file, span, path, is_labelled in messages if is_labelled or is_junk_folder(path)]
        for file, span in junk:
            recorder.items.delete_in_spans(file, [span])
        for file in {file for file, _ in junk}:
            catalog.database.run("UPDATE files SET version = '' WHERE file = ?", [file])
    return bool(junk)


def reconsider_junk(catalog: Catalog, source: str) -> None:
    """Makes the next scan read the mail that was skipped as junk."""
    run = catalog.database.run
    with catalog.database.transaction():
        has_items = "EXISTS (SELECT 1 FROM items WHERE (file, span) = (spans.file, spans.span))"
        run(f"DELETE FROM spans WHERE file IN (SELECT file FROM files WHERE source = ?) AND NOT {has_items}", [source])
        run("UPDATE files SET version = '' WHERE source = ? AND (state = 'ignored' OR container NOT NULL)", [source])


def rename_sources(catalog: Catalog, names: Mapping[str, str], id_of: Callable[[str, str], str]) -> None:
    """Gives the sources their new names, and the files the ids that follow from the names and their order."""
    run, run_many = catalog.database.run, catalog.database.run_many
    renamed = [(old, new) for old, new in names.items() if old != new]
    with catalog.database.transaction():
        # In two steps, since two may swap their names. No name has a slash.
        for table in ("sources", "read_settings", "files", "jobs", "items", "tasks"):
            sql = f"UPDATE {table} SET source = ?2 WHERE source = ?1"
            run_many(sql, [(old, f"/{new}") for old, new in renamed])
            run_many(sql, [(f"/{new}", new) for _, new in renamed])
        sql = "SELECT number, id, files.source, path || coalesce('/' || part, '') FROM items JOIN ids USING (number)"
        rows = run(f"{sql} JOIN files USING (file) WHERE message IS NULL")
        ids = [(id_of(source, path), number) for number, id, source, path in rows if id != id_of(source, path)]
        run_many("UPDATE ids SET id = NULL WHERE id = ? OR number = ?", ids)
        run_many("UPDATE ids SET id = ? WHERE number = ?", ids)
        if renamed:
            catalog.changes.reset_text_index()
