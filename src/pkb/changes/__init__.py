"""The only writer of notes: edits, moves, the journal and undo."""
