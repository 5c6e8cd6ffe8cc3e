"""A mail account on an IMAP server as a read-only source.

Read `source.py` first. It sends its commands through a `connection.py`, finds the account's folders with `folders.py`,
and keeps what it knows of each folder's messages in a `folder_state.py`.
"""
