"""Tells from a file's path whether it is a message in a Maildir, and which flags it has."""

import re

MAILDIR_PARTS = ("cur", "new", "tmp")

# The end of a name such as `1709630000.M1P2.host:2,FS`. On a disk that allows no colon, programs and copying put `;`,
# `!`, `-` or a look-alike in its place.
_FLAG_LETTERS = re.compile(r"[^A-Za-z0-9=]2,([A-Za-z]*)$")
# Maildir's unique name: the time, something unique, and a host name, which can end like any kind of file.
_UNIQUE_NAME = re.compile(r"\d{9,}[._][A-Z]?\d[^.\s]*\.\S+|\d+\.M\d+P\d+\w*\.\S+")
_LOOSE_NAME = re.compile(r"\d+\.\w*[A-Za-z]\w*\.[\w-]+\.\S+")
"""A less certain form of the unique name, which counts only in `cur` and `new`."""
_WITHOUT_INFO = re.compile(r"\d+[._]\S+(?<!\.eml)(?<!\.emlx)(?<!\.msg)(?<!\.mbox)")
"""Anything that begins with a time and lacks the suffix of a mail file."""
_FLAGS = {"S": "seen", "F": "flagged", "R": "answered", "D": "draft", "T": "deleted"}


def is_in_maildir(path: str) -> bool:
    """Whether the file is placed and named like a message in a Maildir, in which case its suffix means nothing."""
    folder, name = _folder_and_name(path)
    if folder in ("cur", "new") and (_FLAG_LETTERS.search(name) or _LOOSE_NAME.fullmatch(name)):
        return True
    return folder in MAILDIR_PARTS and _UNIQUE_NAME.fullmatch(name) is not None


def is_being_delivered(path: str) -> bool:
    """Whether the file is a message in `tmp/`, where it lies while it is written, and stays if that breaks off."""
    folder, name = _folder_and_name(path)
    return folder == "tmp" and _WITHOUT_INFO.fullmatch(name) is not None


def maildir_flags(path: str) -> list[str] | None:
    """Returns the flags in the file's name, or None outside a Maildir."""
    folder, name = _folder_and_name(path)
    if folder not in ("cur", "new"):
        return None
    info = _FLAG_LETTERS.search(name)
    if not (info or _WITHOUT_INFO.fullmatch(name)):
        return None
    letters = info[1] if info else ""
    if folder == "new":
        letters = letters.replace("S", "")
    return [flag for letter, flag in _FLAGS.items() if letter in letters]


def _folder_and_name(path: str) -> tuple[str, str]:
    parent, _, name = path.rpartition("/")
    return parent.rpartition("/")[2], name
