"""Matches paths against a list of patterns, as git does with a `.gitignore`."""

import re
import sys
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pkb.errors import ConfigError
from pkb.paths import fold_name

_WITHOUT_TRAILING_SPACES = re.compile(r"((?:\\.|[^\\])*?)[ \r\n]*", re.DOTALL)


class _Pattern(NamedTuple):
    expression: re.Pattern[str]
    negated: bool
    only_folders: bool


class Patterns:
    """A list of patterns. Case and Unicode form are ignored, since on most laptops `private/` opens `Private/`."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = list(lines)
        self._last_first = [pattern for line in reversed(lines) if (pattern := _parse(line))]
        self._match_folder = lru_cache(maxsize=4096)(self._match_alone)

    def match(self, path: str) -> bool:
        """Whether `path` or a folder around it matches. A folder's path must end in `/`.

        As in git, a `!` pattern cannot bring back what lies in a folder that matches.
        """
        if not self._last_first:
            return False
        path = unicodedata.normalize("NFC", path)
        if any(self._match_folder(path[: slash.end()]) for slash in re.finditer("/", path)):
            return True
        return not path.endswith("/") and self._match_alone(path)

    def _match_alone(self, path: str) -> bool:
        """Whether `path` itself matches, whatever its parents do. The last pattern that fits decides."""
        name, is_folder = path.removesuffix("/"), path.endswith("/")
        spellings = _spellings(name)
        for pattern in self._last_first:
            if is_folder or not pattern.only_folders:
                for spelling in spellings:
                    if pattern.expression.fullmatch(spelling):
                        return not pattern.negated
        return False


def with_slashes(pattern: str) -> str:
    r"""On Windows, turns the backslashes of a pattern such as `Work\Private` into slashes.

    A backslash stays where it is needed as an escape: before a bracket or a space, or before a leading `!` or `#`.
    """
    return re.sub(r"\\(?![\[\]!# ])|(?<=.)\\(?=[!#])", "/", pattern) if sys.platform == "win32" else pattern


def _spellings(text: str) -> list[str]:
    """Returns the text, and its folded form too if it is not ASCII: to `re.IGNORECASE`, `ß` and `ss` differ."""
    return [text] if text.isascii() else [text, fold_name(text)]


def _parse(line: str) -> _Pattern | None:
    """Compiles one pattern. Returns None for a blank line or a comment."""
    from wcmatch import glob

    trimmed = _WITHOUT_TRAILING_SPACES.fullmatch(unicodedata.normalize("NFC", with_slashes(line)))
    if not trimmed:
        raise ConfigError(f"Mend the `exclude` or `protect` pattern {line!r}: it ends in `\\`. A folder ends in `/`.")
    name = trimmed[1].removeprefix("!").removesuffix("/")
    if not name.strip("/") or line.startswith("#"):
        return None
    from_the_top = name.removeprefix("/") if "/" in name else f"**/{name}"
    flags = glob.GLOBSTAR | glob.GLOBSTARLONG | glob.DOTGLOB | glob.IGNORECASE | glob.FORCEUNIX
    expressions, _ = glob.translate(_spellings(from_the_top), flags=flags)
    expression = "|".join(expressions)
    return _Pattern(re.compile(expression), negated=line.startswith("!"), only_folders=trimmed[1].endswith("/"))
