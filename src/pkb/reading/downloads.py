"""Saving a copy of a document or attachment: streamed, under a safe name, and never over another file."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from pkb.changes.names import safe_path
from pkb.errors import Forbidden, InvalidInput, NotFound, PkbError, Unavailable
from pkb.index.catalog.entries import dated
from pkb.index.index import Index
from pkb.index.ingest.originals import original_chunks
from pkb.model import Document, Downloaded
from pkb.principal import current_principal
from pkb.reading.naming import resolve
from pkb.sources.base import Skipped
from pkb.sources.durable import rename_without_replacing

OnBytes = Callable[[int], None]
"""Is told how many bytes have come so far. It may raise to cancel."""
_LONGEST_STEM_BYTES = 200


def describe(index: Index, name: str) -> Document:
    """As the file is now, without reading it."""
    if current_principal.get().remote:
        raise Forbidden("A download is saved on the server's disk, which is for its owner. Read it with `fetch`.")
    target = resolve(index, None, name)
    if target.is_mail and (item := index.catalog.item(target.id)):
        file_name = item.title if item.kind == "document" else f"{item.title}.eml"
        return Document(id=item.id, name=file_name, size_bytes=item.size, date=item.date)
    for file in target.source.listing(target.path):
        if isinstance(file, Skipped):
            raise Unavailable(f"{target.id!r} cannot be downloaded. {file.reason}")
        if file.path == target.path:
            file_name = file.path.rpartition("/")[2]
            return Document(id=target.id, name=file_name, size_bytes=file.size, date=dated(file.modified)[0])
    raise NotFound(f"{target.id!r} is no longer there. It may have been moved or deleted.")


def download(index: Index, name: str, save_as: str | None, on_bytes: OnBytes | None) -> Downloaded:
    document = describe(index, name)
    folder = Path(index.config.download_dir).expanduser().absolute()
    file_name = safe_name((save_as or "").strip() or document.name)
    *copies, last = (_counted(chunks, on_bytes) for chunks in _copies(index, document.id))
    for chunks in copies:
        with suppress(PkbError):
            return _download(chunks, folder, file_name)
    return _download(last, folder, file_name)


def _copies(index: Index, id: str) -> list[Iterable[bytes]]:
    """Mail can lie in several places, not all of which need be within reach. The nearest come first."""
    target = resolve(index, None, id)
    items = index.catalog.items("id = ?", id) if target.is_mail else []
    items.sort(key=lambda item: index.sources[item.source].remote)
    copies: list[Iterable[bytes]] = [original_chunks(index.catalog, index.sources[item.source], item) for item in items]
    return copies or [target.source.chunks(target.path)]


def _counted(chunks: Iterable[bytes], on_bytes: OnBytes | None) -> Iterator[bytes]:
    done = 0
    for chunk in chunks:
        if on_bytes:
            on_bytes(done := done + len(chunk))
        yield chunk


def _download(chunks: Iterable[bytes], folder: Path, name: str) -> Downloaded:
    try:
        path = _save(chunks, folder, name)
    except OSError as error:
        if isinstance(error, PkbError):
            raise
        raise Unavailable(f"Cannot save in {folder}: {error.strerror}. Check `download_dir`.") from error
    return Downloaded(path=str(path), size_bytes=path.stat().st_size)


def safe_name(name: str) -> str:
    """One visible file, directly in the folder."""
    visible = "".join(char for char in name.replace("/", "-") if char.isprintable())
    stem, suffix = os.path.splitext(safe_path(visible).strip(". -") or "download")
    if not (stem := stem.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore")):
        raise InvalidInput(f"{name!r} cannot be a file's name. Choose another.")
    return stem + suffix[:12]


def _save(chunks: Iterable[bytes], folder: Path, name: str) -> Path:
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
        Path(partial).unlink(missing_ok=True)
