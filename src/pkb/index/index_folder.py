"""One index folder on disk, with the small files that say which sources it covers and which bases use it."""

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


class SourceCoverage(NamedTuple):
    """The settings of one source that decide which of its files an index holds."""

    name: str
    place: str
    """A folder's path, or the digest of a remote address. The address itself may hold a secret."""
    exclusions: str
    """The digest of the source's patterns for exclusion."""
    junk: bool


class BaseIdentity(NamedTuple):
    """Identifies one way to open pkb. It claims one index at a time, and an index that no base claims is erased."""

    config: str | None
    """The path of the settings that name its sources. None if a program passed them in."""
    places: list[str]
    """The folders that were given in place of the stored sources, or else the program's first source."""


def _coverage(name: str, settings: SourceSettings, guards: Guards) -> SourceCoverage:
    place = str(settings.folder) if settings.folder else _digest([settings.url, settings.user, settings.endpoint])
    return SourceCoverage(name, place, _digest(guards.exclusions), settings.junk)


def coverage_of(sources: Iterable[Source]) -> list[SourceCoverage]:
    return [_coverage(source.name, source.settings, source.guards) for source in sources]


def coverage_in(sources: Mapping[str, SourceSettings]) -> list[SourceCoverage]:
    return [_coverage(name, settings, Guards(settings)) for name, settings in sources.items()]


class IndexFolder:
    """The folder of one index, which is usable while it has a catalog and a manifest of its coverage.

    A damaged index is not repaired in place, since other processes have it open. It is abandoned by removing its
    manifest, and a new folder takes over.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.catalog = path / "catalog.db"
        self._manifest = path / "coverage.json"

    @property
    def is_usable(self) -> bool:
        """Every call asks this, so it only looks at the sizes of the files."""
        try:
            return bool(os.stat(self._manifest).st_size and os.stat(self.catalog).st_size)
        except OSError:
            return False

    @property
    def coverage(self) -> list[SourceCoverage] | None:
        """The content of the manifest. None if the index is unfinished, abandoned or of another format."""
        with suppress(OSError, ValueError, TypeError):
            if self.path.name.startswith(f"{FORMAT}-") and self.is_usable:
                return list(map(SourceCoverage._make, json.loads(self._manifest.read_bytes())))
        return None

    def finish(self, coverage: Sequence[SourceCoverage]) -> None:
        """Makes a new folder usable by writing its manifest."""
        self._manifest.write_text(json.dumps(coverage))

    def abandon(self) -> None:
        remove(self._manifest)

    def claims(self) -> list[BaseIdentity]:
        bases = []
        for claim in self.path.glob("base-*.json"):
            with suppress(OSError, ValueError, TypeError):
                bases.append(BaseIdentity._make(json.loads(claim.read_bytes())))
        return bases

    def claim(self, base: BaseIdentity) -> None:
        if base not in self.claims():
            self._claim(base).write_text(json.dumps(base))

    def release(self, base: BaseIdentity) -> None:
        remove(self._claim(base))

    def _claim(self, base: BaseIdentity) -> Path:
        return self.path / f"base-{_digest(base)}.json"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
