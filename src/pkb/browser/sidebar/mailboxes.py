"""Lists mail as a mail program does: with readable names, and without folders such as a Maildir's `cur`."""

from pkb.formats.mail.folders import displayed_folder, is_apple_store
from pkb.formats.mail.headers import name_and_address
from pkb.formats.mail.maildir import MAILDIR_PARTS, is_in_maildir
from pkb.index.catalog import StoredItem
from pkb.index.catalog.listings import Listings
from pkb.reading.hits import LONGEST_TITLE

_SAMPLED_FILES = 20


def sender_name(item: StoredItem) -> str:
    name, address = name_and_address(item.details.sender)
    return (name or address or item.details.sender)[:LONGEST_TITLE]


def is_storage_folder(listings: Listings, source: str, folder: str) -> bool:
    """Whether a folder is only part of a mail store's layout, so that its contents are shown in its parent.

    The name alone does not decide this, since a folder of notes may be called `new` too.
    """
    parent, _, name = folder.rpartition("/")
    return _is_maildir(listings, source, parent) if name in MAILDIR_PARTS else is_apple_store(folder)


def folder_name(listings: Listings, source: str, folder: str) -> str:
    """Returns the name to show. The Maildir `.Archive.Entw&APw-rfe` is shown as `Archive / Entwürfe`."""
    name = folder.rpartition("/")[2]
    shown = displayed_folder(f"{name}/cur" if name.startswith(".") else name)
    return shown.replace("/", " / ") if shown != name and _is_maildir(listings, source, folder) else name


def _is_maildir(listings: Listings, source: str, folder: str) -> bool:
    parts = (f"{folder}/{part}" for part in MAILDIR_PARTS)
    return any(is_in_maildir(path) for part in parts for path in listings.first_paths(source, part, _SAMPLED_FILES))
