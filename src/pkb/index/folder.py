"""One index on disk: a folder for one set of sources, with all that decides what of them it holds."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pkb.config import SourceSettings
from pkb.held_files import remove
from pkb.index.catalog.schema import FORMAT
from pkb.sources.base import Source
from pkb.sources.guards import Guards


class Coverage(NamedTuple):
    """What an index holds of one source."""

    name: str
    place: str
    """A folder's path, or a digest of an address, which may hold a secret."""
    exclusions: str
    junk: bool


class Base(NamedTuple):
    """A way to open pkb. It claims one index at a time, and an index that no base claims is erased."""

    config: str | None
    """The path of the settings that name its sources. None where a program gave them."""
    places: list[str]
    """The folders that stand in for the stored sources, or the program's first source."""


def _coverage(name: str, settings: SourceSettings, guards: Guards) -> Coverage:
    place = str(settings.folder) if settings.folder else _digest([settings.url, settings.user, settings.endpoint])
    return Coverage(name, place, _digest(guards.exclusions), settings.junk)


def coverage_of(sources: Iterable[Source]) -> list[Coverage]:
    return [_coverage(source.name, source.settings, source.guards) for source in sources]


def coverage_in(sources: Mapping[str, SourceSettings]) -> list[Coverage]:
    return [_coverage(name, settings, Guards(settings)) for name, settings in sources.items()]


class IndexFolder:
    """A damaged one is not repaired in place, since others have it open. It is abandoned, and a new one takes over."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.catalog = path / "catalog.db"
        self._manifest = path / "coverage.json"

    @property
    def is_usable(self) -> bool:
        """Every call asks this."""
        try:
            return bool(os.stat(self._manifest).st_size and os.stat(self.catalog).st_size)
        except OSError:
            return False

    @property
    def coverage(self) -> list[Coverage] | None:
        """None if it is unfinished, abandoned or of another format."""
        with suppress(OSError, ValueError, TypeError):
            if self.path.name.startswith(f"{FORMAT}-") and self.is_usable:
                return list(map(Coverage._make, json.loads(self._manifest.read_bytes())))
        return None

    def finish(self, coverage: Sequence[Coverage]) -> None:
        self._manifest.write_text(json.dumps(coverage))

    def abandon(self) -> None:
        remove(self._manifest)

    def claims(self) -> list[Base]:
        bases = []
        for claim in self.path.glob("base-*.json"):
            with suppress(OSError, ValueError, TypeError):
                bases.append(Base._make(json.loads(claim.read_bytes())))
        return bases

    def claim(self, base: Base) -> None:
        if base not in self.claims():
            self._claim(base).write_text(json.dumps(base))

    def release(self, base: Base) -> None:
        remove(self._claim(base))

    def _claim(self, base: Base) -> Path:
        return self.path / f"base-{_digest(base)}.json"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
