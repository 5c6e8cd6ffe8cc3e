"""Renaming a heading, a tag or a property, with everything that refers to it."""
