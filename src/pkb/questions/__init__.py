"""Answers `sql` and `grep` inside a worker process, since a caller's own statement or pattern may never end.

`sql.py` and `grep.py` are the entry points, and `reading/sql_and_grep.py` calls them. Little is imported here, so
that a worker starts quickly.
"""
