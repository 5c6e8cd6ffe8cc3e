"""The open sources of one knowledge base, and the ids of their files: `path` in the first, `name:path` in others."""

from collections.abc import Iterator, Mapping

from pkb.config import SourceSettings
from pkb.errors import ConfigError, Forbidden, InvalidInput
from pkb.formats.names import file_id
from pkb.paths import quote_for_shell
from pkb.principal import current_principal
from pkb.sources.base import NoteStore, Source
from pkb.sources.guards import Guards
from pkb.sources.opening import open_source

_LONGEST_ID = 4000
_LIVE_SETTINGS = {"junk", "pictures", "encoding", "writable", "daily_mb"}
"""The settings, besides the patterns, that take effect while a source is open."""


class Sources:
    def __init__(self, settings: Mapping[str, SourceSettings]) -> None:
        if not settings:
            raise ConfigError("No source is set. Name a folder, as in `pkb serve ~/Notes`, or run `pkb add ~/Notes`.")
        self._by_name = {name: open_source(name, source) for name, source in settings.items()}
        self.names = list(self._by_name)
        self.first = next(iter(self))
        self.note_stores = [source for source in self if isinstance(source, NoteStore)]
        self.added_since: list[str] = []
        """The names of the sources that the settings have gained since these were opened."""

    def __iter__(self) -> Iterator[Source]:
        return iter(self._by_name.values())

    def __getitem__(self, name: str) -> Source:
        return self._by_name[name]

    def is_writable(self, source: Source) -> bool:
        return source.settings.is_writable(is_first=source is self.first)

    def writable_store(self, source: Source) -> NoteStore:
        """Returns `source` as a `NoteStore`, or raises `Forbidden` if it is read-only."""
        if isinstance(source, NoteStore) and self.is_writable(source):
            return source
        if isinstance(source, NoteStore):
            may_show_path = source.settings.folder and not current_principal.get().remote
            place = quote_for_shell(source.location) if may_show_path else "PLACE"
            remedy = f"Its owner can allow changes with `pkb add {place} --writable`, which sets `writable = true`."
        else:
            remedy = "Only a folder, a database or S3 can be added with `pkb add PLACE --writable`."
        others = ", ".join(f"`{other.name}:`" for other in self if self.is_writable(other))
        instead = f" What begins with {others} can be written." if others else ""
        raise Forbidden(f"The source {source.name!r} is read-only. {remedy}{instead}")

    def apply_settings(self, settings: Mapping[str, SourceSettings]) -> None:
        """Applies changed settings to the open sources. One that is missing from `settings` keeps its guards."""
        self.added_since = [name for name, each in settings.items() if not self._is_open(each)]
        for source in self:
            same_place = [each for each in settings.values() if each.is_same_place(source.settings)]
            if not same_place:
                continue
            same_name = settings.get(source.name)
            renewed = same_name if same_name and same_name in same_place else same_place[0]
            source.guards = Guards(renewed)
            source.settings = source.settings.model_copy(update=renewed.model_dump(include=_LIVE_SETTINGS))

    def id_of(self, source: str, path: str) -> str:
        return file_id(self.names, source, path)

    def locate(self, id: str) -> tuple[Source, str]:
        """Splits an id into its source and its path."""
        if len(id) > _LONGEST_ID:
            raise InvalidInput(f"{id[:40]!r}... is over the limit of {_LONGEST_ID:,} characters for an id or a folder.")
        name, colon, path = id.partition(":")
        return (self._by_name[name], path) if colon and name in self._by_name else (self.first, id)

    def named_by(self, name: str) -> Source | None:
        """Returns the source that a new file's name begins with, as in `work:Meetings/Plan`, in any letter case."""
        prefix, colon, path = name.strip().partition(":")
        is_prose = path.startswith(" ") and "/" not in path  # "Work: what is next"
        if not colon or is_prose:
            return None
        in_other_case = (source for source in self if source.name.casefold() == prefix.casefold())
        return self._by_name.get(prefix) or next(in_other_case, None)

    def _is_open(self, settings: SourceSettings) -> bool:
        return any(settings.is_same_place(source.settings) for source in self)
