"""The index: everything that is derived from the sources, and can be rebuilt from them.

Read `index.py` first. It keeps the index fresh, and hands out the `Snapshot` on which every read runs. Below it,
`ingest/` reads the sources into the SQLite database in `catalog/`, `text/` and `vectors/` catch up with that, and
`search/` queries all three.
"""
