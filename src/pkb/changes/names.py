"""Checks the names that a caller gives, and turns them into paths that are safe to write."""

import mimetypes
import posixpath
import re
import unicodedata

from pkb.changes.draft import Draft
from pkb.errors import InvalidInput
from pkb.formats.note.note import is_markdown
from pkb.formats.table import is_document

SEGMENT_CHARS = 120
SEGMENT_BYTES = 250
PATH_CHARS = 1_000
PATH_DEPTH = 40
USE_SLASHES_ADVICE = "Put `/` between folders, as in 'Archive/Plan.md'."

# Notes get synced, so a name must suit Windows too.
_UNSAFE = re.compile(r'[<>:"\\|?*\x00-\x1f\x7f\ud800-\udfff]')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|(?:com|lpt)[\d¹²³])(?= *(?:\.|$))", re.IGNORECASE)
_SUFFIXES = re.compile(r"(?:\.md)+$", re.IGNORECASE)
_NOT_IN_WIKILINKS = re.compile(r"[#^\[\]]")
_OTHER_SUFFIXES = (".base", ".canvas", ".markdown", ".toml", ".yaml", ".yml")
_FOREIGN_PATH = re.compile(r"\\|^~/|^[\w.-]+:\S*/")


def path_for_title(title: str) -> str:
    """Returns the path at which `write` puts a new note with this title."""
    return f"{safe_path(_SUFFIXES.sub('', title.strip()))}.md"


def safe_path(path: str) -> str:
    """Replaces what some file system would refuse. What a guard refuses, such as `..`, is left for the guard."""
    *folders, name = (_safe_part(part) for part in _UNSAFE.sub("-", path).split("/"))
    folders = [folder.rstrip(". ") or folder for folder in folders]  # Windows drops dots and spaces at the end.
    return "/".join([*folders, name])


def new_path(draft: Draft, name: str, suffix: str = "") -> str:
    """Returns the safe path for a new file or folder. Folders that exist keep their names, even unsafe ones."""
    folder, _, last = name.rpartition("/")
    if not last.strip():
        raise InvalidInput("The name is empty. Give one such as 'Projects/Plan'.")
    safe = safe_path(name)
    for part in safe.split("/"):
        if len(part) > SEGMENT_CHARS or len(part.encode()) > SEGMENT_BYTES:
            raise InvalidInput(
                f"{part[:40]!r}... is over the limit of {SEGMENT_CHARS} characters and {SEGMENT_BYTES} bytes "
                "for one part of a title. Shorten it."
            )
    if folder and not safe.startswith(f"{folder}/") and is_folder(draft, folder):
        safe = f"{folder}/{safe_path(last)}"
    return safe + suffix


def new_folder(draft: Draft, name: str) -> str:
    return new_path(draft, name).rstrip(". ") or name


def check_length(name: str) -> None:
    if len(name) > PATH_CHARS or name.count("/") > PATH_DEPTH:
        raise InvalidInput(
            f"{name[:40]!r}... is over the limit of {PATH_CHARS:,} characters and {PATH_DEPTH} folders for a path, "
            f"with {SEGMENT_CHARS} characters for each part. Shorten it."
        )


def check_name(name: str) -> None:
    check_length(name)
    if not is_valid_name(name):
        raise InvalidInput(f"{name!r} is empty, or is not text. Give a path such as 'Projects/Plan.md'.")


def check_separators(draft: Draft, place: str) -> None:
    """Refuses a backslash, which is most likely a Windows separator, unless an existing folder's name has it."""
    folder, _, name = place.rpartition("/")
    if "\\" in name or ("\\" in folder and not is_folder(draft, folder)):
        raise InvalidInput(f"{place!r} holds a backslash. {USE_SLASHES_ADVICE}")


def name_notice_for(asked: str, path: str, was: str = "") -> str | None:
    """Returns a notice about what the caller may not expect of the path that a file was written or moved to.

    `asked` is the name that the caller gave, and `was` is the earlier path of a moved file.
    """
    name = posixpath.basename(path)
    stem = posixpath.splitext(name)[0]
    suffix = posixpath.splitext(stem)[1].lower()
    notices = []
    if name != posixpath.basename(was) and (sign := _NOT_IN_WIKILINKS.search(stem)):
        notices.append(f"No [[wikilink]] can reach {path!r}, since its name holds {sign[0]!r}. `move` renames it.")
    is_file_type = suffix in _OTHER_SUFFIXES or suffix in mimetypes.types_map or is_document(stem)
    if is_file_type and is_markdown(path) and asked.strip().lower().endswith(suffix):
        notices.append(f"It is the Markdown note {path!r}, not a {suffix} file: pkb writes only notes.")
    if _FOREIGN_PATH.search(asked):
        notices.append(f"It is saved as {path!r}: a path starts at the top of the notes, and only `/` makes a folder.")
    return " ".join(notices) or None


def note_path(draft: Draft, title: str) -> str:
    """Returns the path that `write` means: an existing note, even one with an unsafe name, or else a new one."""
    check_length(title)
    if is_valid_name(title) and (path := existing_file(draft, title)) and is_markdown(path):
        return path
    return draft.spelling(new_path(draft, _SUFFIXES.sub("", title.strip()), ".md"))


def existing_file(draft: Draft, name: str) -> str | None:
    """Returns the file of exactly this name, apart from a missing `.md` and the Unicode form, which nobody can see."""
    for suffix in ("", ".md"):
        path = draft.spelling(name + suffix)
        if is_same_name(path[: len(path) - len(suffix)], name) and draft.exists(path):
            return path
    return None


def is_folder(draft: Draft, path: str) -> bool:
    return is_valid_name(path) and not draft.store.guards.why_hidden(f"{path}/") and any(draft.under(path))


def _safe_part(part: str) -> str:
    """Trims one part of a path, and adds a `-` to a name that Windows takes for a device, such as `con`."""
    part = part.strip()
    if device := _DEVICE.match(part):
        return f"{device[0]}-{part[device.end() :]}"
    return part


def is_same_name(one: str, other: str) -> bool:
    return unicodedata.normalize("NFC", one) == unicodedata.normalize("NFC", other)


def is_valid_name(name: str) -> bool:
    """Whether a name can be looked up at all: it is not blank, and holds no NUL and no lone surrogate."""
    return bool(name.strip()) and not re.search(r"[\0\ud800-\udfff]", name)
