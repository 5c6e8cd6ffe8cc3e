"""Decides which paths of a source may be read and which may be written, by its `exclude` and `protect` patterns."""

from collections.abc import Callable
from typing import NamedTuple

from pkb.config import SourceSettings
from pkb.errors import Forbidden
from pkb.formats.mail.folders import is_junk
from pkb.formats.mail.maildir import is_being_delivered, maildir_flags
from pkb.formats.names import fold_name
from pkb.sources.patterns import Patterns

# Assistants obey these files, so text that an assistant has read must not be able to change them.
_INSTRUCTIONS = {"claude.md", "claude.local.md", "agents.md", "agents.override.md", "gemini.md", "qwen.md"}
_ANY_NAME = "\N{OBJECT REPLACEMENT CHARACTER}"
"""A name that no pattern spells out. A path made with it matches only the patterns that match any name."""


class _Scope(NamedTuple):
    """Patterns, and the folder that they were written for."""

    root: str
    patterns: Patterns

    def matches(self, path: str) -> bool:
        return path.startswith(self.root) and self.patterns.match(path.removeprefix(self.root))


class Guards:
    """The rules of one source, including the patterns of stored sources that lie around or inside its folder."""

    def __init__(self, settings: SourceSettings, *, protect_instructions: bool = True) -> None:
        self._root = _root_of(settings)
        self.wants_junk = settings.junk
        self._is_mail_account = settings.is_mail_account
        self._instructions = _INSTRUCTIONS if protect_instructions else set()
        self._excluded = _scopes_for(settings, _exclusions)
        self._protected = _scopes_for(settings, lambda source: source.protect)

    @property
    def exclusions(self) -> list[tuple[str, list[str]]]:
        """The `exclude` patterns that apply to this source, each list with the folder that it is relative to."""
        return [(scope.root, scope.patterns.lines) for scope in self._excluded]

    def excludes(self, path: str) -> bool:
        """Whether `path` matches an `exclude` pattern. A folder's path must end in `/`."""
        return bool(self._excluded) and any(scope.matches(self._root + path) for scope in self._excluded)

    def excludes_label(self, label: str) -> bool:
        """Whether mail with this Gmail label is to be left out of every folder.

        That takes a pattern that names the label. Patterns such as `["*", "!Work/"]` only choose among the folders.
        """
        return self.excludes(f"{label}/{_ANY_NAME}.eml") and not self.excludes(f"{_ANY_NAME}/{_ANY_NAME}.eml")

    def why_hidden(self, path: str) -> str | None:
        """Returns why `path` is not part of the source, or None if it is. A folder's path must end in `/`."""
        is_mail = self._is_mail_account and path.endswith(("/", ".eml"))
        for part in path.removesuffix("/").split("/"):
            if part in ("", ".", "..") or "\0" in part:
                return "it is not a path inside the source"
            if (part.startswith(".") or part.lower() == "node_modules") and not is_mail:
                return "dot-folders, dot-files and node_modules are skipped"
        return "it matches `exclude`" if self.excludes(path) else None

    def why_name_hidden(self, name: str) -> str | None:
        """Like `why_hidden`, for a name that may be a file or a folder: it is hidden only if both would be.

        For example, `["*", "!*/", "!*.md"]` hides a file called `Work`, but not a folder of that name.
        """
        return self.why_hidden(name) and self.why_hidden(f"{name}/")

    def skips_mail_in(self, path: str) -> bool:
        """Whether mail at `path` is skipped as undelivered, junk or deleted. Notes and documents there are not."""
        if is_being_delivered(path):
            return True
        return not self.wants_junk and (is_junk(path) or "deleted" in (maildir_flags(path) or ()))

    def check_readable(self, path: str) -> None:
        if reason := self.why_hidden(path):
            raise Forbidden(f"{path!r} is outside the knowledge base: {reason}.")

    def check_writable(self, path: str) -> None:
        self.check_readable(path)
        if fold_name(path.rpartition("/")[2]) in self._instructions:
            raise Forbidden(f"{path!r} is protected: assistants obey a file of that name, so only you can change it.")
        if any(scope.matches(self._root + path) for scope in self._protected):
            raise Forbidden(f"{path!r} is protected: it matches `protect`, so it can be read but not changed.")


def _scopes_for(settings: SourceSettings, patterns_of: Callable[[SourceSettings], list[str]]) -> list[_Scope]:
    """Returns the patterns that bind a source: its own, and those of the sources that overlap it.

    Another source's patterns are ignored if they cover this whole folder, since the user named it in order to use it.
    """
    own, *others = [_Scope(_root_of(each), Patterns(patterns_of(each))) for each in (settings, *settings.overlapping)]
    any_note = f"{own.root}{_ANY_NAME}.md"
    binding = [own, *(scope for scope in others if not scope.matches(any_note))]
    return [scope for scope in binding if scope.patterns.lines]


def _exclusions(settings: SourceSettings) -> list[str]:
    """Returns the `exclude` patterns. For a mail account, brackets also match themselves, as in `[Gmail]/Drafts/`."""
    lines = []
    for line in settings.exclude:
        lines.append(line)
        if settings.is_mail_account and "[" in line and "\\" not in line:
            lines.append(line.replace("[", "\\["))
    return lines


def _root_of(settings: SourceSettings) -> str:
    return settings.folder.as_posix().removesuffix("/") + "/" if settings.folder else ""
