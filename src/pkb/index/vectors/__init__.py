"""Search by meaning: embeds the passages of items, and finds those nearest to a query. Read `vector_index.py` first.

A worker runs `embedder.py`, which cuts items into passages (`passages.py`), encodes them (`encoders.py`) and stores the
vectors (`store.py`). A search goes through `vector_search.py`, which scans a copy of them in memory (`matrix.py`).

Importing `vector_index.py` loads no numpy, so that a server without vectors never does.
"""
