"""`pkb logout`."""

from contextlib import suppress

from pkb.config import Config
from pkb.errors import ConfigError, NotFound, explained
from pkb.login.stored import StoredLogin


def logout(name: str, /, *, upstream: bool = False) -> None:
    """Erase a login from the keyring, and have the provider revoke it. What is indexed stays.

    Args:
        name: A source or an upstream server, even one that has been removed.
        upstream: Mean the upstream server, where a source has that name too.
    """
    logins = (
        [StoredLogin("upstream", name)] if upstream else [StoredLogin("source", name), StoredLogin("upstream", name)]
    )
    stored = next((login for login in logins if login.was_made), None)
    if not stored:
        raise NotFound(f"No login is stored for {name!r}. For a password, see `pkb secret remove`.")
    source = None
    with suppress(ConfigError):
        source = Config.load().sources.get(name) if stored.kind == "source" else None
    end_login(stored, ca_file=source.ca_file if source else None)


def end_login(stored: StoredLogin, *, may_revoke: bool = True, ca_file: str | None = None) -> None:
    if not stored.was_made:
        return
    from pkb.login.login import revoke

    with explained(after=f" The login is still stored: run {stored.command('logout')} then."):
        value = stored.erase()
    if may_revoke and value and revoke(value, ca_file):
        print(f"Logged out of {stored.name}, and the provider has revoked the login.")
    else:
        print(f"Logged out of {stored.name}. The login is erased here, but only the account's own page can revoke it.")
