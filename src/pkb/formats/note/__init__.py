"""Markdown notes, as Obsidian reads them."""
