"""Builds what the sidebar shows: search results (`hits.py`), the list of tags, and the folder tree (`tree.py`)."""
