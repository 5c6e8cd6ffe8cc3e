"""Computes the new text of one note. `actions.py` has the actions of `edit`, and `templates.py` makes a new note."""
