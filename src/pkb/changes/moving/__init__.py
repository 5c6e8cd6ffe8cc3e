"""Moves files and folders, and rewrites the links and bases that name them. Read `moves.py` first."""
