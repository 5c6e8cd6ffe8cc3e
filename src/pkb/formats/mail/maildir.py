"""What the path of a file in a Maildir says about it."""

import re

MAILDIR_PARTS = ("cur", "new", "tmp")

# A colon belongs before the `2,`. Where a disk has none, programs and copying put `;`, `!`, `-` or a look-alike.
_FLAG_LETTERS = re.compile(r"[^A-Za-z0-9=]2,([A-Za-z]*)$")
# The time, something unique, and the name of the host, which can end like the name of any kind of file.
_UNIQUE_NAME = re.compile(r"\d{9,}[._][A-Z]?\d[^.\s]*\.\S+|\d+\.M\d+P\d+\w*\.\S+")
_LOOSE_NAME = re.compile(r"\d+\.\w*[A-Za-z]\w*\.[\w-]+\.\S+")
_WITHOUT_INFO = re.compile(r"\d+[._]\S+(?<!\.eml)(?<!\.emlx)(?<!\.msg)(?<!\.mbox)")
_FLAGS = {"S": "seen", "F": "flagged", "R": "answered", "D": "draft", "T": "deleted"}


def is_in_maildir(path: str) -> bool:
    """Whether it is placed and named like a message there, in which case its suffix means nothing."""
    folder, name = _folder_and_name(path)
    if folder in ("cur", "new") and (_FLAG_LETTERS.search(name) or _LOOSE_NAME.fullmatch(name)):
        return True
    return folder in MAILDIR_PARTS and _UNIQUE_NAME.fullmatch(name) is not None


def is_being_delivered(path: str) -> bool:
    """A message lies in `tmp/` while it is written, and stays there if that breaks off."""
    folder, name = _folder_and_name(path)
    return folder == "tmp" and _WITHOUT_INFO.fullmatch(name) is not None


def maildir_flags(path: str) -> list[str] | None:
    """None outside a Maildir."""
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
