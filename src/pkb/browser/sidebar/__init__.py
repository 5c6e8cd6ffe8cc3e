"""Hits, tags and the folder tree."""
