"""A WebDAV folder as a read-only source. Read `source.py` first; `propfind.py` parses the server's listings."""
