"""Renames a heading, a tag or a property, with everything that refers to it. Read `tags.py` first."""
