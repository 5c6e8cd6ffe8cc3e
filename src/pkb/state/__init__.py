"""Stores in SQL what cannot be rebuilt from the sources: the history, copies of notes, scripts and the audit log.

Read `database.py` first, which has the interface that SQLite and PostgreSQL share, and then `schema.py`.
"""
