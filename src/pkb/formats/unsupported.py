"""The types of file that are indexed by name only, and what to tell the user about each."""

_OUTLOOK = "Outlook's own mail store is not read. Add the account over IMAP, or convert it with `readpst -r`."
_IWORK = "Files of Pages, Numbers and Keynote are not read. Export it as PDF, or for Word, Excel or PowerPoint."
_EBOOK = "Kindle books are not read. Convert it to EPUB."
WORKAROUNDS = {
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
"""The workaround for each unsupported type that holds a person's own text. `status` names each such file."""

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
"""This is text, but it must not be read: it keeps the subjects of mail that was deleted."""
_NEVER_READ = {*WORKAROUNDS, *_ARCHIVES, *_RECORDINGS, *_OTHER_PICTURES, *_PROGRAMS, _THUNDERBIRDS_INDEX}


def suffix_of(path: str) -> str:
    """Returns the suffix in lower case and with its dot, or an empty string if there is none."""
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return dot + suffix.lower() if dot else ""


def is_never_read(path: str) -> bool:
    return suffix_of(path) in _NEVER_READ


def why_unread(path: str) -> str:
    suffix = suffix_of(path)
    if suffix in _ARCHIVES:
        return "Archives are not opened. Unpack it to have its files read."
    if suffix in _RECORDINGS:
        return "Sound and video are not transcribed, so only its name is known."
    return WORKAROUNDS.get(suffix, "It is of a kind that is not read, so only its name is known.")
