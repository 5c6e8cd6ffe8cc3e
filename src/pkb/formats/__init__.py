"""Turns the bytes of a file into text and structure. Nothing here does any I/O.

Read `format.py` first, which defines a format, and then `table.py`, which lists the formats and picks one for a file.
The readers are in `note/`, `mail/`, `documents/` and `pictures/`, and `base/` parses Obsidian's `.base` files. The
other modules hold what several readers share, such as decoding text and converting HTML.
"""
