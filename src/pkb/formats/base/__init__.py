"""Parses Obsidian's Bases, and rewrites the names in them. `pkb.bases` evaluates them.

A base is a YAML file or code block that defines tables over the files of a vault. Read `base_file.py` first, for the
YAML, and then `syntax.py`, for the expressions in it. `references.py` and `rewriting.py` serve moves and renames.
"""
