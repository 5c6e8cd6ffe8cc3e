"""The views that `sql` offers. Their names and columns are a contract, whatever becomes of the tables beneath."""

from typing import NamedTuple

from pkb.index.catalog.schema import IS_UNDATED, detail


class SqlView(NamedTuple):
    columns: tuple[str, ...]
    select: str
    """In it, `{within}` stands for a condition on the item number that precedes it."""
    preparation: tuple[str, ...] = ()
    """Statements that make the temporary tables which `select` needs."""


def _flag(name: str) -> str:
    """Returns SQL for whether any copy of a message has this flag. It gives null if no copy's flags are known."""
    flags = f"coalesce(flags, json_extract(copy.{detail('flags')}))"
    copies = "main.items copy JOIN files USING (file) WHERE copy.number = item.number"
    return f"(SELECT max(instr({flags}, '{name}') > 0) FROM {copies})"


def _local_time(seconds: str) -> str:
    return f"datetime({seconds}, 'unixepoch', 'localtime')"


_DATE = f"""CASE
    WHEN item.message NOT NULL AND {IS_UNDATED} THEN NULL
    WHEN length(item.date) = 10 THEN item.date
    ELSE {_local_time("moment")}
END"""
"""Null for undated mail. The time of its file, which it has in the catalog, would often make it the newest."""
_IS_FIRST_COPY = "NOT EXISTS (SELECT 1 FROM main.items WHERE number = item.number AND items.item < item.item)"
_IS_IN_EARLIER_COPY = """EXISTS (
    SELECT 1 FROM main.items earlier CROSS JOIN people other USING (item)
    WHERE earlier.number = item.number AND earlier.item < item.item AND other.position > 0
        AND coalesce(other.address, other.name) IS coalesce(people.address, people.name)
)"""
"""Whether an earlier copy of a message has this recipient too. Copies differ, since only the sent one has the Bcc."""

_FILES_WITHOUT_ITEMS = f"""
    CREATE TEMP TABLE files_without_items AS
    SELECT file_id(source, path) AS id, source, path, size, {_local_time("nullif(modified, 0)")} AS modified,
        coalesce(reason, iif(state = 'waiting', 'It is waiting to be indexed.', 'It is skipped. `status` says why.'))
        AS problem
    FROM files INDEXED BY files_not_read
    WHERE state != 'read' AND (
        NOT EXISTS (SELECT 1 FROM main.items WHERE file = files.file)
        OR (state = 'failed' AND NOT EXISTS (SELECT 1 FROM main.items WHERE (file, span) = (files.file, '')))
    )"""
"""Includes a container of which something was left out, since no item stands for the missing part."""
# Statements join on `target_id`, which the catalog neither stores nor indexes. So `ends` gets a row for each row of
# `links`, under the same key, with the file that it has `reached`. A link by URL gets a negative `first`.
_LINK_ENDS = (
    "CREATE TEMP TABLE file_ids (file INTEGER PRIMARY KEY, id TEXT UNIQUE)",
    "INSERT INTO file_ids SELECT file, file_id(source, path) FROM files",
    """
    CREATE TEMP TABLE ends (
        note INTEGER, first INTEGER, reached INTEGER, url TEXT, url_line INTEGER, PRIMARY KEY (note, first)
    ) WITHOUT ROWID""",
    """
    INSERT INTO ends (note, first, reached) SELECT note, first, iif(
        leads_to IS NULL AND style = 'wiki', page_called((SELECT source FROM files WHERE file = note), target), leads_to
    ) FROM main.links""",
    # Links by URL go into the same tables, since a UNION in the view would halve the speed of a join.
    "INSERT OR IGNORE INTO file_ids (id) SELECT target_id FROM cited WHERE target_id NOT NULL",
    """
    INSERT INTO ends SELECT origin.file, -cited.rowid, reached.file, target, line
    FROM cited JOIN file_ids origin USING (id) LEFT JOIN file_ids reached ON reached.id = target_id""",
    "CREATE INDEX temp.ends_by_file ON ends (reached)",
)
_TASK_COLUMNS = (
    "id", "line", "section", "text", "status", "mark", "due", "scheduled", "done", "priority", "recurrence", "start",
)  # fmt: skip
_MESSAGE_COLUMNS = (
    "id", "thread", "date", "subject", "sender", "sender_name", "mine", "unread", "flagged", "attachments", "draft",
)  # fmt: skip

VIEWS = {
    "items": SqlView(
        ("id", "kind", "format", "source", "folder", "name", "title", "date", "modified", "size", "problem"),
        f"""
        SELECT id, iif(format IS NULL, NULL, kind), displayed_format(kind, format), item.source,
            iif(message IS NULL, coalesce(folder, folder_of(path)), mail_folder_of(path, span)),
            iif(span = '' AND (message IS NULL OR kind = 'message'), name_of(path), title),
            title, {_DATE}, {_local_time("item.modified")}, item.size,
            coalesce(
                (SELECT coalesce(reason, iif(scanned IS NULL, NULL, 'It has scans or pictures that are not read yet.'))
                    FROM contents WHERE content = item.content),
                iif(span = '', reason, NULL),
                iif(format IS NULL, why_unread(title), NULL)
            )
        FROM main.items item JOIN ids USING (number) JOIN files USING (file)
        WHERE (message IS NULL OR {_IS_FIRST_COPY}) AND +item.number {{within}}
        UNION ALL
        SELECT id, NULL, NULL, source, folder_of(path), name_of(path), name_of(path), modified, modified, size, problem
        FROM files_without_items WHERE 0 {{within}}""",
        (_FILES_WITHOUT_ITEMS, "CREATE INDEX temp.files_without_items_by_id ON files_without_items (id)"),
    ),
    "properties": SqlView(
        ("id", "key", "value"),
        "SELECT id, key, value COLLATE NOCASE FROM main.properties JOIN ids USING (number) WHERE +number {within}",
    ),
    "tags": SqlView(
        ("id", "tag"),
        """
        SELECT id, tag FROM main.tags own JOIN ids USING (number)
        WHERE NOT EXISTS (SELECT 1 FROM main.tags WHERE (number, tag) = (own.number, own.tag) AND item < own.item)
            AND +own.number {within}""",
    ),
    "links": SqlView(
        ("id", "line", "target", "target_id"),
        """
        SELECT origin.id, line.value, coalesce(target, url), reached.id
        FROM ends LEFT JOIN main.links USING (note, first) JOIN file_ids origin ON origin.file = note
            LEFT JOIN file_ids reached ON reached.file = ends.reached, json_each(coalesce(lines, url_line)) line
        WHERE +note IN (SELECT file FROM main.items WHERE +number {within})""",
        _LINK_ENDS,
    ),
    "tasks": SqlView(
        _TASK_COLUMNS,
        """
        SELECT id, line, section, text, coalesce(status, 'todo'), mark,
            due, scheduled, done, priority, recurrence, start
        FROM main.tasks JOIN ids USING (number) LEFT JOIN statuses USING (source, mark) WHERE +number {within}""",
    ),
    "messages": SqlView(
        _MESSAGE_COLUMNS,
        f"""
        SELECT id, thread, {_DATE}, title, address, name, coalesce(address IN me, 0),
            NOT {_flag("seen")}, {_flag("flagged")}, json_array_length({detail("attachments")}),
            coalesce({_flag("draft")}, 0)
        FROM main.items item JOIN ids USING (number) JOIN main.messages USING (message) JOIN people USING (item)
        WHERE position = 0 AND {_IS_FIRST_COPY} AND +item.number {{within}}""",
    ),
    "recipients": SqlView(
        ("id", "address", "name"),
        f"""
        SELECT id, address, name FROM people JOIN main.items item USING (item) JOIN ids USING (number)
        WHERE position > 0 AND NOT {_IS_IN_EARLIER_COPY} AND +item.number {{within}}""",
    ),
}
