"""`pkb logout`: erases a stored login, and has its provider revoke it."""

from contextlib import suppress

from pkb.cli.mail_accounts import mailbox_of
from pkb.config import Config, SourceSettings
from pkb.errors import ConfigError, NotFound, explained
from pkb.login.stored import StoredLogin, stored_logins


def logout(name: str, /, *, upstream: bool = False) -> None:
    """Erase a login from the keyring, and have the provider revoke it. What is indexed stays.

    Args:
        name: A source or an upstream server, even one that has been removed.
        upstream: Take NAME as an upstream server, if a source has the same name.
    """
    logins = [StoredLogin("upstream", name)]
    if not upstream:
        logins.insert(0, StoredLogin("source", name))
    stored = next((login for login in logins if login.exists), None)
    if not stored:
        known = ", ".join(sorted(login.name for login in stored_logins())) or "none"
        raise NotFound(f"No login is stored for {name!r}. Logins: {known}. For a password, see `pkb secret remove`.")
    sources = {}
    with suppress(ConfigError):
        sources = Config.load().sources if stored.kind == "source" else {}
    end_login(stored, sources)


def end_login(stored: StoredLogin, sources: dict[str, SourceSettings] | None = None) -> None:
    """Erases and revokes a login, if there is one. For a source's login, `sources` are those before its removal."""
    if not stored.exists:
        return
    from pkb.login.login import revoke

    with explained(after=f" The login is still stored: run {stored.command('logout')} then."):
        value = stored.erase()
    sources = sources or {}
    ca_file = sources[stored.name].ca_file if stored.name in sources else None
    done = f"Logged out of {stored.name}"
    if others := ", ".join(_sources_sharing_account(value, sources)):
        print(f"{done}. The login is erased here, but not revoked, since that could end the login of {others} too.")
    elif value and revoke(value, ca_file):
        print(f"{done}, and the provider has revoked the login.")
    else:
        print(f"{done}. The login is erased here, but only the account's own page can revoke it.")


def _sources_sharing_account(value: str | None, sources: dict[str, SourceSettings]) -> list[str]:
    """Returns the sources that have a login to the same account. Google revokes all of those together."""
    from pkb.login.token_store import parse_tokens

    if not (tokens := parse_tokens(value)):
        return []
    accounts = {name: mailbox.account for name, source in sources.items() if (mailbox := mailbox_of(source))}
    alike = [name for name, account in accounts.items() if account == tokens.context.account]
    return [name for name in alike if StoredLogin("source", name).exists]


def remarks_on_unused_logins() -> list[str]:
    """Returns a remark for each stored login whose name is not in the settings, as after a rename by hand."""
    try:
        config = Config.load()
    except ConfigError:
        return []
    return [
        f"The keyring still holds a login for {login.name}, which the settings no longer name. "
        f"Erase it with {login.command('logout')}."
        for login in stored_logins()
        if login.name not in (config.sources if login.kind == "source" else config.upstream)
    ]
