"""Reads an item in one `version`: as it is now, or as the history has kept it."""

from contextlib import suppress

from pkb.changes.draft import Draft
from pkb.changes.history.histories import Histories
from pkb.errors import InvalidInput, NotFound, Unavailable
from pkb.formats.vault_files import is_vault_text
from pkb.index.index import Index
from pkb.notices import join_notices
from pkb.reading.fetching import WholeItem, parsed_note, read_whole
from pkb.reading.naming import ResolvedItem, id_for_name


def read_version(index: Index, histories: Histories, draft: Draft | None, id: str, version: str | None) -> WholeItem:
    """Without a `version`, reads the item as it is now."""
    if not version:
        return read_whole(index, draft, id)
    with suppress(NotFound, InvalidInput, Unavailable):
        present = read_whole(index, draft, id)
        if present.fetched.version == version:
            return present
    if not histories.has_history(id):
        id = id_for_name(index, histories, id)
    kept = histories.version(id, version)
    target = ResolvedItem(index.sources.id_of(kept.store.name, kept.path), kept.store, kept.path)
    if not is_vault_text(kept.path):
        raise InvalidInput(f"That version of {target.id!r} is kept, but only a note's can be read. `undo` restores it.")
    with index.snapshot(fresh=False) as snapshot:
        whole = parsed_note(snapshot, target, kept.data, kept.time)
    notice = f"This is a kept version, {kept.origin}, not the file as it is."
    whole.fetched.notice = join_notices(notice, whole.fetched.notice)
    return whole
