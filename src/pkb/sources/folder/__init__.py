"""A folder on this machine as a source.

Read `readable.py` first: it lists, reads and watches the folder. `source.py` adds writing.
"""
