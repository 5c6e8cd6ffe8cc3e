"""Prepares Office, OpenDocument, EPUB and RTF files for anydoc, the library that converts them to Markdown.

anydoc drops or misreads some content. So each format has a module with a `prepare` function, which patches a copy of
the file in memory and collects the side text: comments, text boxes, charts, headers and footers. `../office.py` calls
those functions. Read it first, then `prepared.py`, then a short format such as `pptx.py`.

A "mark" is one of the characters of `pkb.formats.inline_marks` that flag text as raised, lowered, struck or hidden.
Marks pass through anydoc as ordinary text, and are turned into Markdown afterwards.
"""
