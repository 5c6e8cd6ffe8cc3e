"""Obsidian's Bases, evaluated on the catalog. It runs in a worker process, so it imports little."""
