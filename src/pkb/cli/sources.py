"""`pkb add` and `pkb remove`."""

from pathlib import Path
from urllib.parse import urlsplit

import tomlkit

from pkb import secrets
from pkb.cli.config_file import editing_config
from pkb.config import SourceSettings, check_source_name, free_source_name
from pkb.errors import Conflict, InvalidInput, NotFound
from pkb.sources.opening import open_source


def add(
    location: str,
    /,
    *,
    name: str | None = None,
    exclude: tuple[str, ...] = (),
    protect: tuple[str, ...] = (),
    user: str | None = None,
    password: str | None = None,
    token: str | None = None,
) -> None:
    """Store a source: `pkb add ~/Notes`, `pkb add imaps://me@mail.example.com --password keyring://mail`.

    Notes are written in the first source.

    Args:
        location: A folder, or an imaps://, https:// (WebDAV), s3://, postgresql:// or sqlite:// address.
        name: By default, that of its folder or host.
        exclude: A gitignore pattern that is never read.
        protect: A gitignore pattern that is never written.
        user: The login name, unless the address holds it.
        password: keyring://NAME or env://NAME. `pkb secret set NAME` stores the secret itself.
        token: The same, for an XOAUTH2 or bearer token.
    """
    if not all(secrets.is_reference(secret) for secret in (password, token) if secret):
        raise InvalidInput("Secrets stay out of files. Run `pkb secret set NAME`, and give keyring://NAME here.")
    settings = SourceSettings(
        url=location, exclude=[*exclude], protect=[*protect], user=user, password=password, token=token
    )
    if settings.folder:
        if not settings.folder.is_dir():
            raise NotFound(f"The folder {settings.folder} is missing. Check its path.")
        settings.url = str(settings.folder)
    with editing_config() as document:
        stored = document.setdefault("sources", tomlkit.table(is_super_table=True))
        name = name or free_source_name(_usual_name(settings), list(stored))
        check_source_name(name)
        open_source(name, settings).close()
        for known, table in stored.items():
            other = SourceSettings(url=table.get("url", ""), user=table.get("user"))
            if known == name or (other.folder or other.url, other.user) == (settings.folder or settings.url, user):
                raise Conflict(f"There is a source {known!r} for {other.url} already. Remove it, or use --name.")
        stored[name] = settings.model_dump(exclude_defaults=True)
    print(f"Added {name}. `pkb sync` indexes it now; a server does so when it next starts.")


def remove(name: str, /) -> None:
    """Forget a source. Its files and its history stay."""
    with editing_config() as document:
        stored = document.get("sources", {})
        if name not in stored:
            raise NotFound(f"No source is called {name!r}. The sources are: {', '.join(stored) or 'none'}.")
        del stored[name]
    print(f"Removed {name}.")


def _usual_name(settings: SourceSettings) -> str:
    if settings.folder:
        return settings.folder.name
    try:
        address = urlsplit(settings.url)
    except ValueError:
        return "source"
    return Path(address.path).stem if address.scheme in ("sqlite", "postgresql") else address.hostname or "source"
