"""Evaluates Obsidian's Bases on the catalog. This runs in a worker process, so it imports little.

Read `table.py` first. Its `evaluate` picks a view with `view_choice.py`, and runs a `ViewQuery`. That has `compiler.py`
turn each expression into a Python closure, and `evaluation.py` run those on the files of a `Vault`. `values.py` defines
the types of the language, and `functions/` its functions. The parser is in `pkb.formats.base`.
"""
