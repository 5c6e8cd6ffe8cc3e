"""The source that a URL names."""

from importlib import import_module

from pkb.config import SourceSettings
from pkb.errors import ConfigError
from pkb.sources.base import Source

# By name, so that only the libraries of the sources in use are imported.
_BY_SCHEME = {
    "": ("folder", "Folder"),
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
