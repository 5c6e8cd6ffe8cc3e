"""Builds what the reading pane shows of notes, documents and mail, with their pictures and originals.

Read `parts.py` first: every text is shown through its protocol.
"""
