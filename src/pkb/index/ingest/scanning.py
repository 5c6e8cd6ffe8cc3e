"""Comparing what a source lists with what the catalog knows."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from pkb.errors import PkbError, Unavailable
from pkb.formats.note.note import is_note
from pkb.formats.table import is_document
from pkb.index.catalog.catalog import Catalog, below
from pkb.index.catalog.recording import Queue
from pkb.sources.base import File, Skipped, Source, content_version

MBOX_SUFFIXES = (".mbox", ".mbx")
_DELETED_FROM_MAILDIR = re.compile(r"(?:^|/)cur/[^/]*[:;!]2,[A-Z]*T[A-Za-z]*$")
# Opening these to look for mail would make a cloud drive download them.
_MEDIA_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".heic", ".avif", ".bmp", ".tif", ".tiff", ".psd", ".dng"),
    *(".mp3", ".m4a", ".wav", ".flac", ".ogg", ".mp4", ".mov", ".mkv", ".avi", ".webm"),
    *(".zip", ".gz", ".xz", ".7z", ".iso", ".dmg", ".exe", ".base", ".canvas", ".json", ".css", ".js"),
)
UNSETTLED = "~"
_WORTH_A_CHECKSUM_BYTES = 1 << 20


@dataclass
class Differences:
    changed: list[File] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    settled: list[File] = field(default_factory=list)
    """Unchanged, and now old enough for their versions to be trusted."""
    gone: dict[str, str] = field(default_factory=dict)
    """The version that each had, so that a file which has since come back is not removed."""


def compare(catalog: Catalog, source: Source, paths: Iterable[str], *, trust_empty: bool = False) -> Differences:
    """At and below `paths`. An unmounted disk leaves an empty folder, so an empty source is not believed."""
    found = Differences()
    written = catalog.written(source.name)
    for under in _outermost(set(paths)):
        known = _versions(catalog, source.name, under)
        count = len(known)
        for file in source.listing(under):
            version = known.pop(file.path, None)
            if isinstance(file, Skipped):
                found.skipped.append(file)
            elif version == file.version and file.settled:
                continue
            elif version == file.version + UNSETTLED and file.path in written:
                continue  # The event of pkb's own write, which is about to be read.
            elif version == file.version + UNSETTLED and _is_as_indexed(catalog, source, file):
                found.settled += [file] if file.settled else []
            elif not file.settled:
                found.changed.append(file._replace(version=file.version + UNSETTLED))
            else:
                found.changed.append(file)
        is_emptied = not under and len(known) == count > 1 and not (found.changed or found.skipped)
        if is_emptied and source.settings.folder and not trust_empty:
            raise Unavailable(
                f"{source.location} is suddenly empty, so its {count} files stay in the index. "
                "Mount it, or add a file to it if it is meant to be empty."
            )
        away = tuple(f"{skipped.path}/" for skipped in found.skipped if skipped.temporary)
        found.gone |= {path: version for path, version in known.items() if not path.startswith(away)}
    return found


def queue_for(source: Source, path: str) -> Queue | None:
    """None if only the file's name is of use."""
    if is_note(path):
        return "notes"
    if is_document(path):
        return None if _is_office_lock(path) else "documents"
    lower = path.lower()
    named_as_mail = lower.endswith((".eml", *MBOX_SUFFIXES))
    may_be_mail = named_as_mail or (source.local_path(path) and not lower.endswith(_MEDIA_SUFFIXES))
    return "documents" if may_be_mail and not is_junk(source, path) else None


def _is_as_indexed(catalog: Catalog, source: Source, file: File) -> bool:
    """pkb's own writes come back as events, and a checksum is cheaper than parsing them again."""
    if file.size <= _WORTH_A_CHECKSUM_BYTES and (digest := catalog.digest(source.name, file.path)):
        with suppress(PkbError):
            return digest.startswith(content_version(source.read(file.path)))
    return False


def _is_office_lock(path: str) -> bool:
    """Word and Excel keep one beside each file that is open."""
    return path.rpartition("/")[2].startswith("~$")


def is_junk(source: Source, path: str) -> bool:
    return source.guards.skips_mail_in(path) or (not source.settings.junk and bool(_DELETED_FROM_MAILDIR.search(path)))


def _versions(catalog: Catalog, source: str, under: str) -> dict[str, str]:
    sql = "SELECT path, version FROM files WHERE source = ?1 AND path"
    return dict(catalog.run(f"{sql} = ?2 UNION ALL {sql} >= ?3 AND path < ?4", [source, under, *below(under)]))


def _outermost(paths: set[str]) -> list[str]:
    def has_parent_listed(path: str) -> bool:
        return bool(path) and ((parent := path.rpartition("/")[0]) in paths or has_parent_listed(parent))

    return sorted(
        path for path in paths if not has_parent_listed(path) and path.encode(errors="replace").decode() == path
    )
