"""Ids and folders that go on from what has been typed."""

from pkb.index.catalog.entries import fold_name
from pkb.index.index import Index

MOST = 101
"""One more than a client takes, so that it can be told that there are more."""
_END = "\U0010ffff"


def complete_id(index: Index, typed: str, kind: str | None) -> list[str]:
    """Those that begin with it, then those whose title, alias or file name does, then those that hold it."""
    typed = typed.encode(errors="replace").decode()
    folded, of_kind = fold_name(typed), "coalesce(?3, kind) = kind"
    found: dict[str, None] = {}
    for sql, text in (
        ("SELECT id FROM items WHERE id >= ?1 AND id < ?1 || ?2", typed),
        ("SELECT id FROM names JOIN items USING (item) WHERE key >= ?1 AND key < ?1 || ?2", folded),
        ("SELECT id FROM items WHERE instr(lower(id), ?1) AND ?2 NOT NULL", folded),
        ("SELECT id FROM names JOIN items USING (item) WHERE instr(key, ?1) AND ?2 NOT NULL", folded),
    ):
        if len(found) < MOST:
            found |= {id: None for (id,) in index.catalog.run(f"{sql} AND {of_kind} LIMIT {MOST}", [text, _END, kind])}
    return list(found)


def complete_folder(index: Index, typed: str) -> list[str]:
    sql = "SELECT DISTINCT source, iif(span = '', rtrim(rtrim(path, replace(path, '/', '')), '/'), path) FROM items"
    folders = {f"{source.name}:" for source in list(index.sources)[1:]}
    for source, path in index.catalog.run(sql):
        while path:
            folders.add(index.sources.id_of(source, path))
            path = path.rpartition("/")[0]
    typed = fold_name(typed)
    fitting = [folder for folder in sorted(folders) if typed in fold_name(folder)]
    return sorted(fitting, key=lambda folder: not fold_name(folder).startswith(typed))
