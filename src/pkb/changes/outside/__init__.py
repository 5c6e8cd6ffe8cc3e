"""Records what other programs do to notes, so that it can be listed and undone like pkb's own changes.

pkb keeps a copy of each note. Read `detector.py` first, which finds the notes that differ from their copies.
`recorder.py` stores the differences, and `coalescing.py` groups them into changes.
"""
