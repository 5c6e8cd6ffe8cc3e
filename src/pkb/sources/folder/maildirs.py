"""Tells a Maildir from any other folder on this machine."""

import os
from itertools import islice

from pkb.formats.mail.maildir import MAILDIR_PARTS, is_in_maildir

_NAMES_TRIED = 8


def is_maildir(folder: str) -> bool:
    """Whether `folder` has all the subfolders of a Maildir, or mail in one. A copy may have dropped the empty ones."""
    parts = [os.path.join(folder, name) for name in MAILDIR_PARTS]
    return all(map(os.path.isdir, parts)) or any(map(_holds_mail, parts))


def _holds_mail(part: str) -> bool:
    try:
        with os.scandir(part) as entries:
            names = [entry.name for entry in islice(entries, _NAMES_TRIED)]
        return any(is_in_maildir(f"{os.path.basename(part)}/{name}") for name in names)
    except (OSError, ValueError):
        return False
