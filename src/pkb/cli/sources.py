"""`pkb add` and `pkb remove`, which change the sources in the settings."""

import os
import re
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import tomlkit
from cyclopts import Parameter
from tomlkit.items import Table

from pkb import secrets
from pkb.cli.config_editing import editing_config
from pkb.cli.logout import end_login, remarks_on_unused_logins
from pkb.cli.mail_accounts import (
    has_useless_password,
    mailbox_of,
    next_step_for,
    refuse_mail_address,
    resolve_provider,
    trim_address,
)
from pkb.config import RESERVED_SOURCE_NAMES, Config, SourceSettings, check_source_name, free_source_name
from pkb.errors import ConfigError, Conflict, InvalidInput, NotFound, explained, using_own_files
from pkb.login.stored import StoredLogin
from pkb.paths import real_path
from pkb.sources.base import NoteStore
from pkb.sources.folder.mounts import check_is_folder, why_macos_refuses
from pkb.sources.guards import Guards
from pkb.sources.opening import open_source, open_state
from pkb.sources.patterns import with_slashes
from pkb.sources.remote import Account

_HISTORY_NOT_ERASED = (
    "The settings are saved and hold, but the history may still have copies of notes that they leave out. "
)


def add(
    location: str,
    /,
    *,
    name: str | None = None,
    writable: Annotated[bool | None, Parameter(negative="--no-writable")] = None,
    exclude: tuple[str, ...] = (),
    protect: tuple[str, ...] = (),
    user: str | None = None,
    password: str | None = None,
    token: str | None = None,
    provider: str | None = None,
) -> None:
    """Store a source: `pkb add ~/Notes`, `pkb add imaps://me@gmail.com`.

    For a provider that pkb does not know: `pkb add imaps://me@mail.example.com --password keyring://mail`.

    If the source is stored already, the patterns are added to its own, and the other options are updated.

    Args:
        location: A folder, or an imaps://, https:// (WebDAV), s3://, postgresql:// or sqlite:// address.
        name: The source's name. By default, that of its folder, mail provider or host.
        writable: Whether notes may be changed there. By default, only in the first source.
        exclude: A gitignore pattern of files that are never read or written. It can be repeated.
        protect: A gitignore pattern of files that are read, but never written. It can be repeated.
        user: The login name, unless the address holds it.
        password: The password, as keyring://NAME or env://NAME. `pkb secret set NAME` stores the secret itself.
        token: An XOAUTH2 or bearer token, as keyring://NAME or env://NAME.
        provider: The mail provider of your own domain, such as gmail, microsoft365 or fastmail.
    """
    if not all(secrets.is_reference(secret) for secret in (password, token) if secret):
        raise InvalidInput("Secrets stay out of files. Run `pkb secret set NAME`, and give keyring://NAME here.")
    settings = SourceSettings(
        url=location,
        writable=writable,
        exclude=[*exclude],
        protect=[*protect],
        user=user,
        password=password,
        token=token,
    )
    settings = trim_address(settings)
    if writable and not settings.can_hold_notes:
        raise InvalidInput("pkb only reads that kind of source. Leave out --writable, or add a folder.")
    if settings.folder:
        refuse_mail_address(location)
        check_is_folder(settings.folder)
        settings.url = str(settings.folder)
        settings.exclude = [_as_pattern(pattern, settings.folder) for pattern in exclude]
        settings.protect = [_as_pattern(pattern, settings.folder) for pattern in protect]
    with editing_config() as document:
        stored = document.setdefault("sources", tomlkit.table(is_super_table=True))
        default_name = _default_name(settings)
        known = None if provider else _stored_name(stored, settings)
        if not known:  # A stored address keeps its meaning, even if its host is a provider's domain.
            settings, mail_provider = resolve_provider(settings, provider)
            default_name = mail_provider.name if mail_provider else default_name
            known = _stored_name(stored, settings)
        if known and name not in (None, known):
            raise Conflict(f"{settings.url} is the source {known!r} already. Remove it first to give it another name.")
        outcome = _update(known, stored[known], settings) if known else _add_new(name, default_name, stored, settings)
    print(outcome)
    if settings.folder and (cause := why_macos_refuses(settings.folder)):
        print(f"It cannot be read from here: {cause}")
    _erase_uncovered()
    if exclude and settings.folder:
        with explained(_HISTORY_NOT_ERASED, " Once that is mended, run this command again."):
            _erase_excluded_history()


def _as_pattern(given: str, folder: Path) -> str:
    """Turns a path that a shell completed, such as `./Private/`, into a pattern. As it is, it would match nothing."""
    is_path = given.startswith("./") or (os.sep == "\\" and os.sep in given)
    if is_path and "[" in given and os.path.exists(folder / given):
        given = str(folder / given)  # Its brackets are part of a name.
    given = with_slashes(given)
    if given.startswith("./"):
        return given.removeprefix(".")
    path = Path(os.path.expanduser(given))
    if not (path.is_absolute() and real_path(path.parent).is_relative_to(folder)):
        return given
    inside = (real_path(path.parent) / path.name).relative_to(folder).as_posix()
    if os.path.exists(path):  # Then any wildcards are part of a name.
        inside = re.sub(r"[\\*?\[]", r"\\\g<0>", inside)
    return f"/{inside}"


def _stored_name(stored: Table, settings: SourceSettings) -> str | None:
    """Returns the name of the stored source that `settings` refer to, if there is exactly one."""
    places = {name: SourceSettings(url=table.get("url", ""), user=table.get("user")) for name, table in stored.items()}
    alike = [name for name, place in places.items() if place.is_same_place(settings)]
    if not alike and (mailbox := mailbox_of(settings)):
        alike = [name for name, place in places.items() if mailbox_of(place) == mailbox]
    if not (alike or settings.user):  # The login name need not be given again.
        alike = [name for name, place in places.items() if place.url == settings.url]
    return alike[0] if len(alike) == 1 else None


def _add_new(name: str | None, default_name: str, stored: Table, settings: SourceSettings) -> str:
    """Adds a new source, under `name` or else a free form of `default_name`. Returns what to tell the user."""
    if name and name in stored:
        raise Conflict(f"There is a source {name!r} for {stored[name].get('url')} already. Choose another --name.")
    remark = "" if name else _why_not_called(default_name, stored)
    name = name or free_source_name(default_name, list(stored))
    check_source_name(name)
    open_source(name, settings).close()  # This raises for a faulty address or pattern.
    role = _describe_role(name, settings, is_first=not stored)
    stored[name] = settings.model_dump(exclude_defaults=True)
    if settings.is_mail_account:
        account = Account(name, settings)
        if advice := next_step_for(account):
            return f"Added {name}: {account.user} at {account.server}. {role}\n{advice}{remark}"
    return f"Added {name}. {role} `pkb sync` indexes it now; a server does so when it next starts.{remark}"


def _describe_role(name: str, settings: SourceSettings, *, is_first: bool) -> str:
    if settings.is_writable(is_first=is_first):
        return "Notes are written there." if is_first else f"Notes are written there as {name}:PATH."
    return "It is only read." + (" With --writable, notes can be changed there too." if settings.can_hold_notes else "")


def _why_not_called(default_name: str, stored: Table) -> str:
    """Explains why a source did not get the name `default_name`, or returns "" if it did."""
    if default_name.lower() in RESERVED_SOURCE_NAMES:
        reason = f"that name is reserved for the ids that begin with `{default_name.lower()}:`"
    elif default_name.lower() in map(str.lower, stored):
        reason = "another source has that name"
    else:
        return ""
    return (
        f"\nIt is not called {default_name} because {reason}. To choose a name, remove it and add it again with --name."
    )


def _update(name: str, table: Table, settings: SourceSettings) -> str:
    """Applies the given options to a stored source, and returns what to tell the user.

    Patterns are added to those that it has, so that no file is exposed because its pattern was not repeated.
    """
    changes = []
    for key, patterns in (("exclude", settings.exclude), ("protect", settings.protect)):
        # A later pattern can overrule an earlier one, so only those that already end the list need no repeating.
        if patterns and list(table.get(key, []))[-len(patterns) :] != patterns:
            table[key] = [*(pattern for pattern in table.get(key, []) if pattern not in patterns), *patterns]
            changes.append(f"{key} is now {', '.join(table[key])}")
    for key, secret in (("password", settings.password), ("token", settings.token)):
        if secret and table.get(key) != secret:
            table[key] = secret
            changes.append(f"{key} is now {secret}, which a running server takes when it next starts")
    login = StoredLogin("source", name)
    if (settings.password or settings.token) and login.exists:
        changes.append(f"its login is used instead, until you run {login.command('logout')}")
    elif settings.is_mail_account and has_useless_password(Account(name, settings)):
        changes.append(f"its server takes no passwords, so run {login.command()}")
    if settings.writable not in (None, table.get("writable")):
        table["writable"] = settings.writable
        changes.append("it is now writable" if settings.writable else "it is now only read")
    if not changes:
        return f"{name} is a source already, with those settings."
    Guards(settings)  # This raises for a malformed pattern.
    return f"Updated {name}: {'; '.join(changes)}."


def follow_move(old: Path, new: Path) -> str | None:
    """Points the source whose folder was `old` at `new`, so that it keeps its guards. Returns its name."""
    sources = Config.load().sources
    folders = {source.folder: name for name, source in sources.items()}
    if old not in folders:
        return None
    name = folders[old]
    with editing_config() as document:
        stored: Any = document["sources"]
        stored[name]["url"] = str(new)
        if duplicate := folders.get(new):  # The user has added the moved folder as a second source.
            _update(name, stored[name], sources[duplicate])
            del stored[duplicate]
    return name


def remove(name: str, /) -> None:
    """Forget a source, and erase its index, outside history and login. Its files, and pkb's own changes, stay.

    Args:
        name: The source's name, from `pkb status`.
    """
    before = None
    with suppress(ConfigError):  # It may be the source itself that is faulty.
        before = Config.load()
    with editing_config() as document:
        stored = document.get("sources", {})
        if name not in stored:
            raise NotFound(f"No source is called {name!r}. The sources are: {', '.join(stored) or 'none'}.")
        del stored[name]
    print(f"Removed {name}.")
    try:
        _erase_uncovered()
        if before:
            with explained(_HISTORY_NOT_ERASED, f" To erase them now, mend that, and add and remove {name} again."):
                _erase_outside_history(name, before)
    finally:
        end_login(StoredLogin("source", name), before.sources if before else {})
    for remark in remarks_on_unused_logins():
        print(remark)


def _erase_outside_history(name: str, config: Config) -> None:
    from pkb.changes.outside.erasing import erase_store

    with suppress(ConfigError), closing(open_source(name, config.sources[name])) as source:
        if isinstance(source, NoteStore) and not source.database:
            with closing(open_state(config)) as state:
                erase_store(state, source.location)


def _erase_excluded_history() -> None:
    """Erases the history's copies of notes that folders exclude. A bucket's go when it is next opened."""
    from pkb.changes.outside.erasing import erase_excluded_in_folders

    config = Config.load()
    with closing(open_state(config)) as state:
        erase_excluded_in_folders(state, config)


def _erase_uncovered() -> None:
    from pkb.index.folders import erase_uncovered

    with using_own_files():
        erase_uncovered(Config.load().state)


def _default_name(settings: SourceSettings) -> str:
    if settings.folder:
        return settings.folder.name
    try:
        address = urlsplit(settings.url)
    except ValueError:
        return "source"
    last_part = Path(address.path).stem
    if address.scheme in ("sqlite", "postgresql"):
        return last_part
    return address.hostname or last_part or "source"
