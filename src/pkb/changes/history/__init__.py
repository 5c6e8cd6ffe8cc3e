"""Reads the change log: lists changes, finds earlier versions, and plans undos. Read `view.py` and `undo.py` first."""
