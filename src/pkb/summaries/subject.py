"""The part of an item that is summarized."""

from pkb.formats.note.hidden import without
from pkb.formats.note.note import Note
from pkb.model import Fetched


def text_to_summarize(item: Fetched) -> str:
    """A note's comments and machine data are left out. In other items, `%%` is text."""
    if item.metadata["kind"] != "note":
        return item.text
    note = Note(item.id, item.text)
    return without(note.text, [*note.comments, *note.machine_data])
