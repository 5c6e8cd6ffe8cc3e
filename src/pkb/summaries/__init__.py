"""Summarizes an item or a mail thread, with a model or without one. Read `summarize.py` first.

What is summarized is called the subject, and `subject.py` makes a `SummaryInput` of it. `parts.py` cuts that up for a
model: the client's, or the one that `endpoint.py` asks. Without a model, `blocks.py` turns it into plain text,
`sentences.py` splits and weights that, and `extractive.py` chooses the best sentences.
"""
