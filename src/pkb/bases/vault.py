"""Presents a source's files as values for expressions. Facts are read from the catalog when they are first needed."""

import json
import os
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from pkb.bases.dates import Date
from pkb.bases.links import IndexedLink, LazyLink, LinkParts, wikilink_in
from pkb.bases.ordering import collation_keys
from pkb.bases.values import NUMBER, FileValue, LinkValue, TagValue, Value, is_url
from pkb.formats.base.path_fields import short_name, without_leading_dots
from pkb.formats.format import Details
from pkb.formats.note.frontmatter import scalar_value
from pkb.formats.note.resolving import LinkResolver
from pkb.index.catalog import Catalog
from pkb.index.catalog.vault import FileStat, VaultFiles
from pkb.sources.folder.disk_paths import disk_prefix, native_path

T = TypeVar("T")
_decode_json = json.JSONDecoder().raw_decode
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]*)\.[0-9]+")
_NO_BIRTH_TIME = "`file.ctime` is the time of the last change here, since the time of creation is not known."


class VaultSettings(NamedTuple):
    source: str
    property_types: Mapping[str, str]
    """The type that Obsidian's settings give each property."""
    folder: str | None
    """The source's folder, if it is on this machine."""


class Vault:
    """The files of one source, for the length of one request. A file is known by its number in the catalog."""

    def __init__(self, catalog: Catalog, settings: VaultSettings) -> None:
        self.settings = settings
        self.stored = VaultFiles(catalog, settings.source)
        self.paths = _paths_by_name(self.stored.listing())
        self.now = Date.at(time.time())
        self.notices: dict[str, None] = {}
        """What to tell the caller. The dict is used as an ordered set."""
        self.stats = _PerFileCache(self.stored.stats, max_single_reads=1000)
        self.backlinks = _PerFileCache(self.stored.backlinks, max_single_reads=2)
        self.columns: dict[str, dict[int, str] | None] = {}
        """The properties that have been read for all notes at once, by their names in lower case."""
        self._catalog = catalog
        self._files: dict[int, VaultFile] = {}
        self._numbers: dict[str, int] = {}
        self._resolver = LinkResolver(self._files_named)
        self._targets: dict[tuple[str, str], VaultFile | None] = {}
        self._types = {name.lower(): kind for name, kind in settings.property_types.items()}

    def file(self, number: int) -> "VaultFile":
        if number not in self._files:
            self._files[number] = VaultFile(self, number)
        return self._files[number]

    def resolve(self, target: str, note: str = "") -> "VaultFile | None":
        """Returns the file that a link target leads to, from the `note` that it is written in, if any."""
        if (target, note) not in self._targets:
            self._targets[target, note] = None if is_url(target) else self._resolve(target, note)
        return self._targets[target, note]

    def _resolve(self, target: str, note: str) -> "VaultFile | None":
        path = target.partition("#")[0].strip()
        path = path if note else without_leading_dots(path)
        found = self._resolver.resolve(path or note, "wiki", note)
        return self.file(self._numbers[found.path]) if found else None

    def link(self, parts: LinkParts, note: str = "") -> LinkValue:
        return LazyLink(parts, partial(self.resolve, note=note))

    def column(self, key: str) -> dict[int, str] | None:
        """Reads one property of all notes at once, as JSON by file number. `key` is in lower case.

        Returns None if the catalog cannot match all spellings of the key, as with letters outside ASCII.
        """
        if key not in self.columns:
            has_foreign_case = any(letter.islower() and not letter.isascii() for letter in key)
            self.columns[key] = None if has_foreign_case else self.stored.frontmatter_column(key)
        return self.columns[key]

    @cached_property
    def broken_links(self) -> dict[str, set[int]]:
        """The files that link to each target that leads nowhere."""
        return self.stored.broken_links()

    def property_value(self, key: str, written: Any, note: str) -> Value:
        """Converts a property's stored JSON to a value. `key` is in lower case, and `note` has the property."""
        if key == "tags" and isinstance(written, str | list):
            tags = written if isinstance(written, list) else [written]
            return [TagValue(f"#{str(tag).removeprefix('#')}") for tag in tags if tag not in (None, "")]
        return self._value(written, self._types.get(key), note)

    def _value(self, written: Any, kind: str | None, note: str) -> Value:
        match written:
            case str() if written[:1].isalpha():  # Most values are words, which need none of the tests below.
                return written
            case None | bool():
                return written
            case str() if link := wikilink_in(written):
                return self.link(link, note)
            case str():
                return float(written) if _is_number(written, kind) else Date.parse(written) or written
            case list():
                return [self._value(item, kind, note) for item in written]
            case dict():
                return {key: self._value(item, None, note) for key, item in written.items()}
        return float(written)

    def _files_named(self, key: str) -> dict[str, int]:
        named = self._catalog.files.named(self.settings.source, key)
        self._numbers |= named
        return named


class VaultFile(FileValue):
    def __init__(self, vault: Vault, number: int) -> None:
        self.vault = vault
        self.number = number
        self.path = vault.paths[number]

    def value_of(self, key: str) -> Value:
        """Returns the value of a frontmatter property, whose key may be in any letter case."""
        lower = key.lower()
        if (column := self.vault.columns.get(lower)) is not None:
            written, _ = _decode_json(column.get(self.number, "null"))
        else:
            written = self._frontmatter.get(key_among(self._frontmatter, key))
        return self.vault.property_value(lower, written, self.path)

    def has_property(self, key: str) -> bool:
        if (column := self.vault.columns.get(key.lower())) is not None:
            return self.number in column
        return key_among(self._frontmatter, key) in self._frontmatter

    @cached_property
    def properties(self) -> dict[str, Value]:
        return {key: self.value_of(key) for key in self._frontmatter}

    @cached_property
    def tags(self) -> list[TagValue]:
        return [TagValue(f"#{tag}") for tag in self._details.tags]

    @cached_property
    def links(self) -> list[IndexedLink]:
        """The file's links, with the embeds last."""
        links = [
            IndexedLink(link, None if link.leads_to is None else self.vault.file(link.leads_to), self.text)
            for link in self.vault.stored.links(self.number)
        ]
        return sorted(links, key=lambda link: link.is_embed)

    @cached_property
    def backlinks(self) -> list["VaultFile"]:
        """The notes that link here, oldest first. Obsidian has them in the order in which it indexed them."""
        notes = map(self.vault.file, self.linked_from)
        return sorted(notes, key=lambda note: (note.stat.modified, note.path))

    @cached_property
    def linked_from(self) -> set[int]:
        return self.vault.backlinks.get(self.number) or set()

    def has_link(self, other: "VaultFile | str") -> bool:
        """Whether this file links to `other`, which is a file, or the target of a broken link."""
        return self.number in (self.vault.broken_links.get(other, ()) if isinstance(other, str) else other.linked_from)

    @property
    def stat(self) -> FileStat:
        stat = self.vault.stats.get(self.number)
        assert stat
        return stat

    @property
    def created(self) -> float:
        if folder := self.vault.settings.folder:
            with suppress(OSError):
                if born := _birth_time(disk_prefix(Path(folder)) + native_path(self.path)):
                    return born
        self.vault.notices[_NO_BIRTH_TIME] = None
        return self.stat.modified

    def text(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        return self.vault.stored.text(self.number)

    @cached_property
    def _details(self) -> Details:
        return self.vault.stored.details(self.number)

    @property
    def _frontmatter(self) -> Mapping[str, Any]:
        return self._details.properties if self._details.frontmatter is None else self._details.frontmatter


class _PerFileCache(Generic[T]):
    """Reads from the catalog for one file at a time, until reading for all files at once has become cheaper."""

    def __init__(self, read: Callable[[int | None], dict[int, T]], max_single_reads: int) -> None:
        self._read = read
        self._max_single_reads = max_single_reads
        self._known: dict[int, T | None] = {}
        self._all: dict[int, T] | None = None

    def get(self, file: int) -> T | None:
        if self._all is None and file not in self._known:
            if len(self._known) < self._max_single_reads:
                self._known[file] = self._read(file).get(file)
            else:
                self._all = self._read(None)
        return self._known[file] if self._all is None else self._all.get(file)


@lru_cache(maxsize=2)
def _paths_by_name(listing: str) -> Mapping[int, str]:
    """Parses the catalog's listing, and sorts it by name, which is the default order of rows.

    The result is cached, since most requests find the same listing.
    """
    paths: dict[str, str] = json.loads(listing)
    files = sorted(paths, key=paths.__getitem__)
    keys = dict(zip(files, collation_keys([short_name(paths[file]) for file in files]), strict=True))
    return {int(file): paths[file] for file in sorted(files, key=keys.__getitem__)}


def key_among(keys: Mapping[str, object], key: str) -> str:
    """Returns `key` as `keys` spells it, in whatever letter case, or unchanged if it is not among them."""
    return key if key in keys else next((other for other in keys if other.lower() == key.lower()), key)


def _is_number(text: str, kind: str | None) -> bool:
    """Whether a stored string stands for a number, given the property's type.

    The catalog keeps an unquoted `12.50` as a string, to keep its spelling. `12.5` is a string there only if it was
    quoted.
    """
    pattern = NUMBER if kind == "number" else _DECIMAL
    return kind in (None, "number") and bool(pattern.fullmatch(text)) and isinstance(scalar_value(text), str)


def _birth_time(path: str) -> float | None:
    """Returns when the file was created, or None on Linux, where Python does not report it."""
    stat = os.stat(path)
    return stat.st_ctime if os.name == "nt" else getattr(stat, "st_birthtime", None)
