"""Opens the source that a URL names.

To add a read-only kind of source, write a subclass of `base.Source` and give it a row in `SOURCE_CLASSES`.
"""

from pkgutil import resolve_name

from pkb.config import Config, SourceSettings
from pkb.errors import ConfigError
from pkb.sources.base import NoteStore, Source
from pkb.state.database import Database
from pkb.state.opening import open_database

# By URL scheme; a folder has none. The classes are named as text, so that only the libraries in use are imported.
SOURCE_CLASSES = {
    "": "pkb.sources.folder.source:LocalFolder",
    "imap": "pkb.sources.imap.source:Imap",
    "imaps": "pkb.sources.imap.source:Imap",
    "http": "pkb.sources.webdav.source:WebDav",
    "https": "pkb.sources.webdav.source:WebDav",
    "s3": "pkb.sources.s3.source:S3",
    "sqlite": "pkb.sources.sql:SqlStore",
    "postgres": "pkb.sources.sql:SqlStore",
    "postgresql": "pkb.sources.sql:SqlStore",
}


def open_source(name: str, settings: SourceSettings) -> Source:
    scheme = "" if settings.folder else settings.url.partition("://")[0].lower()
    if scheme not in SOURCE_CLASSES:
        known = ", ".join(f"{scheme}://" for scheme in SOURCE_CLASSES if scheme)
        raise ConfigError(f"`sources.{name}.url` must be a folder, or begin with one of {known}.")
    source_class: type[Source] = resolve_name(SOURCE_CLASSES[scheme])
    return source_class(name, settings)


def open_state(config: Config, first: Source | None = None) -> Database:
    """Opens the database that holds the history. `first` is the first source, if the caller has it open already.

    Unless `config.state` names another, replicas that share their notes in a database share their state there too.
    """
    if first is None and config.sources:
        name, settings = next(iter(config.sources.items()))
        first = open_source(name, settings)
    if not config.state and isinstance(first, NoteStore) and first.database:
        return first.database
    return open_database(config.state)
