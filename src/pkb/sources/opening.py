"""The source that a URL names."""

from importlib import import_module

from pkb.config import Config, SourceSettings
from pkb.errors import ConfigError
from pkb.sources.base import NoteStore, Source
from pkb.state.database import Database
from pkb.state.opening import open_database

# By name, so that only the libraries of the sources in use are imported.
_BY_SCHEME = {
    "": ("folder", "LocalFolder"),
    "imap": ("imap", "Imap"),
    "imaps": ("imap", "Imap"),
    "http": ("webdav", "WebDav"),
    "https": ("webdav", "WebDav"),
    "s3": ("s3", "S3"),
    "sqlite": ("sql", "SqlStore"),
    "postgres": ("sql", "SqlStore"),
    "postgresql": ("sql", "SqlStore"),
}


def open_source(name: str, settings: SourceSettings) -> Source:
    scheme = "" if settings.folder else settings.url.partition("://")[0].lower()
    if scheme not in _BY_SCHEME:
        known = ", ".join(f"{scheme}://" for scheme in _BY_SCHEME if scheme)
        raise ConfigError(f"`sources.{name}.url` must be a folder, or begin with one of {known}.")
    module, kind = _BY_SCHEME[scheme]
    source: Source = getattr(import_module(f"pkb.sources.{module}"), kind)(name, settings)
    return source


def open_state(config: Config, first: Source | None = None) -> Database:
    """Replicas that share their notes in a database share their state there too. `first` is the first source."""
    if first is None and config.sources:
        first = open_source(*next(iter(config.sources.items())))
    if not config.state and isinstance(first, NoteStore) and first.database:
        return first.database
    return open_database(config.state)
