"""Gets the original bytes of a document or attachment: to save a copy, to attach it, or to show it."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from pkb.changes.attaching import FileToAttach
from pkb.changes.draft import Draft
from pkb.changes.names import safe_path
from pkb.errors import Forbidden, InvalidInput, NotFound, PkbError, Unavailable
from pkb.formats.note.note import is_markdown
from pkb.formats.table import is_conversation
from pkb.held_files import remove
from pkb.index.catalog import StoredItem, to_dated
from pkb.index.index import Index
from pkb.macos import describe_os_error
from pkb.model import Document, Downloaded
from pkb.principal import current_principal
from pkb.reading.naming import resolve, url_of
from pkb.sources.base import Skipped
from pkb.sources.folder.durable import rename_without_replacing

T = TypeVar("T")
OnBytes = Callable[[int], None]
"""Is called with the number of bytes that have come so far. It may raise to cancel."""
_LONGEST_STEM_BYTES = 200
_LONGEST_SUFFIX = 12


class LocatedCopies(NamedTuple):
    document: Document
    copies: list[Iterator[bytes]]
    """The chunks of each copy, local ones first. Mail can lie in several places, and some may be out of reach."""
    version: str
    url: str


def describe_document(index: Index, name: str) -> Document:
    """Describes the file as it is now, without reading it."""
    _refuse_remote_caller()
    return locate_copies(index, name).document


def download_document(index: Index, name: str, save_as: str | None, on_bytes: OnBytes | None) -> Downloaded:
    _refuse_remote_caller()
    located = locate_copies(index, name)
    folder = Path(index.config.download_dir).expanduser().absolute()
    file_name = safe_name((save_as or "").strip() or located.document.name)
    return read_first_reachable(
        located.copies, lambda chunks: _download(_with_progress(chunks, on_bytes), folder, file_name)
    )


def read_first_reachable(copies: Sequence[Iterator[bytes]], use: Callable[[Iterator[bytes]], T]) -> T:
    """Passes the chunks of one copy after another to `use`, until one can be read."""
    for chunks in copies[:-1]:
        with suppress(PkbError):
            return use(chunks)
    return use(copies[-1])


def file_bytes(index: Index, id: str, most: int) -> bytes:
    """Returns the bytes of a file of a source, or raises if it has more than `most`."""
    with index.snapshot() as snapshot:
        target = resolve(snapshot, None, id)
    if target.is_contained:
        raise InvalidInput(f"{target.id!r} is no file of its own. Read it with `fetch`.")
    too_large = InvalidInput(f"{target.id!r} is over {most / 1e6:g} MB. Open the original to see it.")
    return _read_at_most(target.source.chunks(target.path), most, too_large)


def read_original(index: Index, name: str, draft: Draft | None = None) -> FileToAttach:
    """Returns the name and the bytes that `attach` copies."""
    with index.snapshot() as snapshot:
        target = resolve(snapshot, draft, name)
        incomplete = next((item for item in snapshot.items.incomplete() if item.id == target.id), None)
        file = None if target.is_contained else snapshot.files.get(target.source.name, target.path)
        failure = (incomplete and incomplete.failure) or (file and file.failure)
    if is_markdown(target.path) and not target.is_contained:
        raise InvalidInput(f"{target.id!r} is a note. Link to it, or copy its text with `fetch` and `write`.")
    if draft and draft.store is target.source and target.path in draft:
        return FileToAttach(target.id, safe_name(target.path.rpartition("/")[2]), draft.read(target.path) or b"")
    located = locate_copies(index, target.id)
    most_mb = index.config.limits.document_mb
    too_large = InvalidInput(f"{target.id!r} is over {most_mb:g} MB. Link to its `url`, or raise limits.document_mb.")
    if located.document.size_bytes > most_mb * 2**20:
        raise too_large
    data = read_first_reachable(located.copies, lambda chunks: _read_at_most(chunks, most_mb * 2**20, too_large))
    notice = f"pkb could not read all of {target.id!r}. {failure.reason}" if failure else None
    return FileToAttach(target.id, safe_name(located.document.name), data, notice)


def _read_at_most(chunks: Iterable[bytes], most: float, too_large: InvalidInput) -> bytes:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > most:
            raise too_large
    return bytes(data)


def _refuse_remote_caller() -> None:
    if current_principal.get().remote:
        raise Forbidden("A download is saved on the server's disk, which is for its owner. Read it with `fetch`.")


def locate_copies(index: Index, name: str) -> LocatedCopies:
    """Finds where an item's bytes are. Nothing is read until the chunks of a copy are taken."""
    with index.snapshot() as snapshot:
        target = resolve(snapshot, None, name)
        if target.is_contained:
            copies = snapshot.items.copies(target.id)
            item = copies[0]
            file_name = _file_name(item)
            copies.sort(key=lambda copy: snapshot.sources[copy.source].remote)
            document = Document(id=item.id, name=file_name, size_bytes=item.size, date=item.date)
            originals = list(map(snapshot.original, copies))
            return LocatedCopies(document, originals, item.digest, url_of(target.source, item))
    for file in target.source.listing(target.path):
        if isinstance(file, Skipped):
            raise Unavailable(f"{target.id!r} cannot be downloaded. {file.reason}")
        if file.path == target.path:
            file_name = file.path.rpartition("/")[2]
            document = Document(id=target.id, name=file_name, size_bytes=file.size, date=to_dated(file.modified).date)
            chunks = target.source.chunks(file.path)
            return LocatedCopies(document, [chunks], file.version, target.source.url(file.path))
    raise NotFound(f"{target.id!r} is no longer there. It may have been moved or deleted.")


def _file_name(item: StoredItem) -> str:
    if item.kind == "message":
        return f"{item.title}.eml"
    return f"{item.title}.json" if is_conversation(item.format) else item.title


def _with_progress(chunks: Iterable[bytes], on_bytes: OnBytes | None) -> Iterator[bytes]:
    done = 0
    for chunk in chunks:
        done += len(chunk)
        if on_bytes:
            on_bytes(done)
        yield chunk


def _download(chunks: Iterable[bytes], folder: Path, name: str) -> Downloaded:
    try:
        path = _save(chunks, folder, name)
    except OSError as error:
        if isinstance(error, PkbError):
            raise
        raise Unavailable(f"Cannot save in {folder}: {describe_os_error(error, 'Check `download_dir`.')}") from error
    return Downloaded(path=str(path), size_bytes=path.stat().st_size)


def safe_name(name: str) -> str:
    """Returns a name for one visible file directly in a folder, as near to `name` as is safe."""
    visible = "".join(char for char in name.replace("/", "-") if char.isprintable())
    stem, suffix = os.path.splitext(safe_path(visible).strip(". -") or "download")
    stem = stem.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore")
    if not stem:
        raise InvalidInput(f"{name!r} cannot be a file's name. Choose another.")
    return stem + suffix[:_LONGEST_SUFFIX]


def _save(chunks: Iterable[bytes], folder: Path, name: str) -> Path:
    """Streams to a temporary file, and then gives that a free name, so that no other file is ever replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(".part", ".pkb-", folder)
    try:
        with open(descriptor, "wb") as file:
            file.writelines(chunks)
        stem, suffix = os.path.splitext(name)
        for number in count(1):
            path = folder / (name if number == 1 else f"{stem} ({number}){suffix}")
            with suppress(FileExistsError):
                rename_without_replacing(Path(partial), path)
                break
        return path
    finally:
        remove(Path(partial))
