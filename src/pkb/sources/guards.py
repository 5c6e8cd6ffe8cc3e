"""Which paths of a source may be read, and which may be written."""

import re
import unicodedata
from collections.abc import Callable

from pkb.config import SourceSettings
from pkb.errors import ConfigError, Forbidden

# Assistants obey these files, so text that an assistant has read must not be able to change them.
_ALWAYS_PROTECTED = ["CLAUDE.md", "AGENTS.md"]
_JUNK = re.compile(
    r"(?:^|[/.])(?:junk(?: e-?mail)?|spam|bulk mail|trash|deleted (?:items|messages))(?:\.sbd|\.mbox)?(?:$|/)",
    re.IGNORECASE,
)


def fold_path(path: str) -> str:
    """Equal for names that macOS, Windows or Obsidian take to be the same."""
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path).casefold()


class Guards:
    def __init__(self, settings: SourceSettings) -> None:
        self.excludes = _matcher(settings.exclude)
        self._protected = _matcher([*_ALWAYS_PROTECTED, *settings.protect])
        self._wants_junk = settings.junk

    def hides(self, path: str) -> str | None:
        """Why `path` is not part of the source, if it is not. A folder's path ends in `/`."""
        for part in path.removesuffix("/").split("/"):
            if part in ("", ".", "..") or "\0" in part:
                return "it is not a path inside the source"
            if part.startswith(".") or part.lower() == "node_modules":
                return "dot-folders, dot-files and node_modules are skipped"
        return "it matches `exclude`" if self.excludes(path) else None

    def skips_mail_in(self, path: str) -> bool:
        return not self._wants_junk and bool(_JUNK.search(path))

    def check_readable(self, path: str) -> None:
        if reason := self.hides(path):
            raise Forbidden(f"{path!r} is outside the knowledge base: {reason}.")

    def check_writable(self, path: str) -> None:
        self.check_readable(path)
        if self._protected(path):
            raise Forbidden(f"{path!r} is protected: it matches `protect`, so it can be read but not changed.")


def _matcher(patterns: list[str]) -> Callable[[str], bool]:
    """Letter case is ignored, because on most laptops `private/` opens `Private/`."""
    if not patterns:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines(map(fold_path, patterns))
    except ValueError as error:
        raise ConfigError(f"Mend the `exclude` or `protect` pattern: {error}") from error
    return lambda path: spec.match_file(fold_path(path))
