"""The only code that writes to a person's notes. Read `editor.py` first, then `draft.py` and `journal.py`.

`router.py` chooses the source that a change belongs to. `editor.py` plans the change in a `Draft`, which holds it in
memory. `committer.py` takes the write lock, and `journal.py` records the change in a write-ahead journal and then
writes the files. The journal's entries stay as the history.

- `editing/` computes the new text of one note.
- `moving/` and `renaming/` plan the changes that reach many files, with the tools in `references/`.
- `history/` lists changes and plans undos.
- `outside/` records what other programs do to the notes.
"""
