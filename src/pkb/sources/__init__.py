"""The places that hold a person's files, each behind the one interface `Source`.

Read `base.py` first: it defines that interface. `opening.py` says which class opens which URL, and `ids.py` holds the
open sources of one knowledge base. `guards.py` decides which of a source's paths may be read and written.

The kinds of source are `folder/`, `imap/`, `webdav/`, `s3/` and `sql.py`. Those on a server share `remote.py`.
"""
