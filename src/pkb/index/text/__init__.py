"""The full-text index, in tantivy. Read `text_index.py` first, which keeps it up to date with the catalog.

`analysis.py` turns text into terms, `fields.py` makes a document of an item, `writer.py` writes those, and `reader.py`
searches them.
"""
