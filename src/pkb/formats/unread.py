"""Kinds of files that are known by their names alone, and the way round for those that hold a person's text."""

_OUTLOOK = "Outlook's own mail store is not read. Add the account over IMAP, or convert it with `readpst -r`."
_IWORK = "Files of Pages, Numbers and Keynote are not read. Export it as PDF, or for Word, Excel or PowerPoint."
_EBOOK = "Kindle books are not read. Convert it to EPUB."
WAYS_ROUND = {
    ".pst": _OUTLOOK,
    ".ost": _OUTLOOK,
    ".olm": "An archive of Outlook for Mac is not read. Add the account over IMAP, or export its folders as mbox.",
    ".one": "OneNote's sections are not read. Export it as PDF or for Word.",
    ".pages": _IWORK,
    ".numbers": _IWORK,
    ".mobi": _EBOOK,
    ".azw3": _EBOOK,
    ".djvu": "DjVu is not read. Convert it to PDF.",
}
"""`status` names each of these files."""

_ARCHIVES = (".zip", ".gz", ".tgz", ".xz", ".bz2", ".zst", ".7z", ".rar", ".tar", ".iso", ".dmg")
_RECORDINGS = (
    ".mp3",
    ".m4a",
    ".aac",
    ".wav",
    ".flac",
    ".ogg",
    ".opus",
    ".mp4",
    ".m4v",
    ".mov",
    ".mkv",
    ".avi",
    ".webm",
)
_OTHER_PICTURES = (
    ".svg",
    ".eps",
    ".ps",
    ".psd",
    ".ico",
    ".dng",
    ".cr2",
    ".cr3",
    ".nef",
    ".arw",
    ".orf",
    ".raf",
    ".rw2",
)
_PROGRAMS = (".exe", ".dll", ".so", ".o", ".pyc", ".class", ".jar", ".ttf", ".otf", ".woff", ".woff2")
_THUNDERBIRDS_INDEX = ".msf"
"""It is text, and keeps the subjects of mail that was deleted."""
_NEVER_READ = {*WAYS_ROUND, *_ARCHIVES, *_RECORDINGS, *_OTHER_PICTURES, *_PROGRAMS, _THUNDERBIRDS_INDEX}


def suffix_of(path: str) -> str:
    """In lower case, with its dot. "" if it has none."""
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return dot and dot + suffix.lower()


def is_never_read(path: str) -> bool:
    return suffix_of(path) in _NEVER_READ


def why_unread(path: str) -> str:
    suffix = suffix_of(path)
    if suffix in _ARCHIVES:
        return "Archives are not opened. Unpack it to have its files read."
    if suffix in _RECORDINGS:
        return "Sound and video are not transcribed, so only its name is known."
    return WAYS_ROUND.get(suffix, "It is of a kind that is not read, so only its name is known.")
