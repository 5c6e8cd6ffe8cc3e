"""A real vault is reshaped, and its bases show what they did before."""

import shutil

import pytest

from pkb import KnowledgeBase

# This note also gets an embed of every base, since the vault itself leaves many views with `this` unused.
HOST = "References/Kyoto.md"
PROPERTIES = {"categories": "filed under", "rating": "score", "loc": "value", "last": "last-seen", "type": "kind"}


@pytest.fixture
def root(data, tmp_path):
    root = shutil.copytree(data / "obsidian" / "kepano", tmp_path / "kepano")
    with (root / HOST).open("a") as note:
        note.writelines(f"\n![[{base.name}]]" for base in sorted(root.rglob("*.base")))
    return root


def tree(root):
    return {path.relative_to(root).as_posix(): path.is_file() and path.read_bytes() for path in root.rglob("*")}


def views_of(kb, files):
    """Every view of each base, by itself and in each note that embeds it."""
    showing = [path for path, data in files.items() if path.endswith(".base") or (data and b".base" in data)]
    return [(path, view) for path in showing for view in kb.read_base(path).views]


def tables(kb, views, moves):
    return {(path, view): kb.read_base(moves.get(path, path), view, page_chars=10**6) for path, view in views}


def cells(table):
    return [
        [cell for name, cell in zip(table.properties, row, strict=True) if name != "file.mtime"] for row in table.rows
    ]


def test_every_view_keeps_its_rows_and_undo_restores_every_byte(root):
    files = tree(root)
    with KnowledgeBase.open(root, watch=False) as kb:
        views = views_of(kb, files)
        before = tables(kb, views, {})
        assert sum(bool(table.ids) for table in before.values()) > 100

        renames = [kb.rename("property", old, new) for old, new in PROPERTIES.items()]
        for view, table in tables(kb, views, {}).items():
            assert (table.ids, cells(table)) == (before[view].ids, cells(before[view])), view

        notes = [path for path in files if path.startswith("Categories/")]
        moves = {path: path.replace("Categories/", "Topics/All ") for path in notes}
        moved = [kb.move(old, new) for old, new in moves.items()]
        for view, table in tables(kb, views, moves).items():
            assert sorted(table.ids) == sorted(moves.get(id, id) for id in before[view].ids), view

        for change in reversed([*renames, *moved]):
            kb.undo(change.change)
    assert tree(root) == files
