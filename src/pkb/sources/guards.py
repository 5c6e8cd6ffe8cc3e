"""Which paths of a source may be read, and which may be written."""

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


class _Scope(NamedTuple):
    """Patterns, and the folder that they were written for."""

    root: str
    patterns: Patterns

    def matches(self, path: str) -> bool:
        return path.startswith(self.root) and self.patterns.match(path.removeprefix(self.root))


class Guards:
    def __init__(self, settings: SourceSettings, *, protect_instructions: bool = True) -> None:
        self._root = _root_of(settings)
        self.wants_junk = settings.junk
        self._is_mail_account = settings.is_mail_account
        self._instructions = _INSTRUCTIONS if protect_instructions else set()
        sources = [settings, *settings.overlapping]
        self._excluded = self._binding([_Scope(_root_of(each), Patterns(_exclusions(each))) for each in sources])
        self._protected = self._binding([_Scope(_root_of(each), Patterns(each.protect)) for each in sources])

    @property
    def exclusions(self) -> list[tuple[str, list[str]]]:
        """The patterns that decide what this source holds, each list with the folder that it starts from."""
        return [(scope.root, scope.patterns.lines) for scope in self._excluded]

    def excludes(self, path: str) -> bool:
        """A folder's path ends in `/`."""
        return bool(self._excluded) and any(scope.matches(self._root + path) for scope in self._excluded)

    def excludes_label(self, label: str) -> bool:
        """Whether its mail is unwanted everywhere. Patterns such as `["*", "!Work/"]` pick folders, and name none."""
        return self.excludes(f"{label}/{_ANY_NAME}.eml") and not self.excludes(f"{_ANY_NAME}/{_ANY_NAME}.eml")

    def hides(self, path: str) -> str | None:
        """Why `path` is not part of the source, if it is not. A folder's path ends in `/`."""
        is_mail = self._is_mail_account and path.endswith(("/", ".eml"))
        for part in path.removesuffix("/").split("/"):
            if part in ("", ".", "..") or "\0" in part:
                return "it is not a path inside the source"
            if (part.startswith(".") or part.lower() == "node_modules") and not is_mail:
                return "dot-folders, dot-files and node_modules are skipped"
        return "it matches `exclude`" if self.excludes(path) else None

    def hides_name(self, name: str) -> str | None:
        """For what may be a file or a folder. `["*", "!*/", "!*.md"]` hides a file `Work`, but not that folder."""
        return self.hides(name) and self.hides(f"{name}/")

    def skips_mail_in(self, path: str) -> bool:
        """It says nothing about notes and documents, which are read wherever they lie."""
        if is_being_delivered(path):
            return True
        return not self.wants_junk and (is_junk(path) or "deleted" in (maildir_flags(path) or ()))

    def check_readable(self, path: str) -> None:
        if reason := self.hides(path):
            raise Forbidden(f"{path!r} is outside the knowledge base: {reason}.")

    def check_writable(self, path: str) -> None:
        self.check_readable(path)
        if fold_name(path.rpartition("/")[2]) in self._instructions:
            raise Forbidden(f"{path!r} is protected: assistants obey a file of that name, so only you can change it.")
        if any(scope.matches(self._root + path) for scope in self._protected):
            raise Forbidden(f"{path!r} is protected: it matches `protect`, so it can be read but not changed.")

    def _binding(self, scopes: list[_Scope]) -> list[_Scope]:
        """The first is this source's own. Whoever names a folder that another guards as a whole means to use it."""
        own, *others = scopes
        any_note = f"{self._root}{_ANY_NAME}.md"
        binding = [own, *(scope for scope in others if not scope.matches(any_note))]
        return [scope for scope in binding if scope.patterns.lines]


def _exclusions(settings: SourceSettings) -> list[str]:
    """For a mail account, `[Gmail]/Drafts/` also means the folder of that very name."""
    lines = []
    for line in settings.exclude:
        lines.append(line)
        if settings.is_mail_account and "[" in line and "\\" not in line:
            lines.append(line.replace("[", "\\["))
    return lines


def _root_of(settings: SourceSettings) -> str:
    return settings.folder.as_posix().removesuffix("/") + "/" if settings.folder else ""
