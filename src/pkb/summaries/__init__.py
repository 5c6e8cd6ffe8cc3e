"""Summarizes an item or a mail thread, with a model or without one. Read `summarize.py` first.

A `Subject` is cut into `parts` for a model: the client's, or the one at an `endpoint`. Without a model, the text
becomes `blocks`, those become scored `sentences`, and `extractive` chooses the best.
"""
