"""The history of what other programs do to notes."""
