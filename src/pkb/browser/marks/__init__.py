"""Highlights what a search matched. Read `marking.py` first."""
