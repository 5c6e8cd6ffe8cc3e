"""Telling a Maildir from any other folder on this machine."""

import os
from itertools import islice

from pkb.formats.mail.maildir import MAILDIR_PARTS, is_in_maildir

_NAMES_TRIED = 8


def is_maildir(folder: str) -> bool:
    """A copy may have dropped its empty parts."""
    parts = [os.path.join(folder, name) for name in MAILDIR_PARTS]
    return all(map(os.path.isdir, parts)) or any(map(_holds_mail, parts))


def _holds_mail(part: str) -> bool:
    try:
        with os.scandir(part) as entries:
            return any(
                is_in_maildir(f"{os.path.basename(part)}/{entry.name}") for entry in islice(entries, _NAMES_TRIED)
            )
    except (OSError, ValueError):
        return False
