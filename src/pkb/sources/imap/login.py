"""Logs in to an IMAP server, and explains a failure to the user."""

import re
from base64 import b64encode
from typing import TYPE_CHECKING

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, LoginError

from pkb import secrets
from pkb.errors import ConfigError
from pkb.login.stored import StoredLogin
from pkb.paths import quote_for_shell
from pkb.sources.base import Interrupted, Throttled
from pkb.sources.imap.failures import requested_pause
from pkb.sources.imap.providers import provider_by_host
from pkb.sources.remote import Account

if TYPE_CHECKING:
    from pkb.login.login import Login

# Response codes (RFC 5530) of a login that failed through no fault of the password.
_TRY_LATER = re.compile(r"\[(UNAVAILABLE|INUSE|SERVERBUG)\]")
_NO_PASSWORDS = re.compile(r"basic ?auth", re.IGNORECASE)


def log_in(client: IMAPClient, account: Account) -> None:
    """Logs in with what `pkb login` stored for this very account, or else with the secret in the settings."""
    if not account.user:
        raise account.setting_error("user", f"{account.server} needs a login name")
    if account.token_to_try:
        _log_in_with_oauth(client, account, account.token_to_try)
    elif (login := _stored_login(account)) and (token := login.access_token()):
        _log_in_with_oauth(client, account, token, login)
    elif not account.has_secret:
        raise ConfigError(f"{account.user} is not logged in at {account.server}. {next_step(account)}")
    elif refusal := _try_login(client, account, account.secret(), is_token=account.secret_setting == "token"):
        raise _refusal_error(account, refusal, _remedy(client, account, refusal))


def next_step(account: Account) -> str:
    """Tells the user how to set up a login for an account that has none yet."""
    provider = provider_by_host(account.host, account.user)
    run_login = f"Run `pkb login {account.name}`"
    user = ["--user", account.user] if account.settings.user else []
    words = ["pkb", "add", account.settings.url, *user, "--password", f"keyring://{account.name}"]
    update = " ".join(map(quote_for_shell, words))
    store = f"run `pkb secret set {account.name}` and `{update}`"
    if account.settings.login or (provider and not provider.password):
        return f"{run_login}."
    if not provider:
        return f"For a password, {store}. For OAuth, run `pkb login {account.name}`."
    if provider.oauth:
        return f"{run_login}. Or, for {provider.password}, {store}."
    return f"It takes {provider.password}: {store}."


def _stored_login(account: Account) -> "Login | None":
    if not StoredLogin("source", account.name).exists:
        return None
    from pkb.login.mail import mail_login

    return mail_login(account.name, account.identity, ca_file=account.settings.ca_file)


def _log_in_with_oauth(client: IMAPClient, account: Account, token: str, login: "Login | None" = None) -> None:
    refusal = _try_login(client, account, token, is_token=True)
    if refusal and login and (renewed := login.access_token(rejected=token)):
        refusal = _try_login(client, account, renewed, token, is_token=True)
    if refusal:
        command = StoredLogin("source", account.name).command()
        raise _refusal_error(account, refusal, f"Check that IMAP is turned on for it, and run {command} as that user.")


def _try_login(client: IMAPClient, account: Account, secret: str, *sent_before: str, is_token: bool) -> str | None:
    """Tries one login. Returns None on success, and else the server's refusal with the secrets taken out.

    `sent_before` are earlier secrets to take out too. If the server is only busy, it raises.
    """
    user = account.user
    try:
        if is_token:
            # A refusal begins as a challenge, which takes an empty answer.
            answers = iter([_xoauth2(user, secret)])
            client.sasl_login("XOAUTH2", lambda _: next(answers, ""))
        elif _can_use_login(client, user, secret):
            client.login(user, secret)
        else:
            client.plain_login(user, secret)
    except LoginError as error:
        cause = error.__context__ or error
    else:
        return None
    # The errors are raised outside the `except`, since the exception's context would quote the server unredacted.
    answer = cause.args[0].decode(errors="replace") if isinstance(cause.args[0], bytes) else str(cause)
    forms = [form for each in (secret, *sent_before) for form in _as_sent(user, each)]
    words = secrets.redacted(answer, *forms)
    if seconds := requested_pause(answer):
        raise Throttled(f'{account.server} takes no login right now: "{words}"', seconds)
    if isinstance(cause, IMAPClientAbortError) or _TRY_LATER.search(answer):
        raise Interrupted(f'{account.server} takes no login right now: "{words}" Try later.')
    return words or "NO"


def _can_use_login(client: IMAPClient, user: str, password: str) -> bool:
    """Whether to use LOGIN, which every server has unless it says otherwise, but which cannot carry all characters."""
    is_plain = re.fullmatch(r"[\w.@+-]+", user, re.ASCII) and re.fullmatch(r"[ -~]+", password)
    return bool(is_plain) and not client.has_capability("LOGINDISABLED")


def _xoauth2(user: str, token: str) -> str:
    return f"user={user}\1auth=Bearer {token}\1\1"


def _as_sent(user: str, secret: str) -> list[str]:
    """Returns the encodings of a secret in which a server may echo it."""
    encoded = [b64encode(message.encode()).decode() for message in (_xoauth2(user, secret), f"\0{user}\0{secret}")]
    quoted = re.sub(r'["\\]', r"\\\g<0>", secret)
    escaped = [repr(text.encode())[2:-1] for text in (secret, quoted)]  # As they stand between b' and '.
    return [secret, quoted, *escaped, *encoded]


def _remedy(client: IMAPClient, account: Account, refusal: str) -> str:
    setting, command = account.setting_name(account.secret_setting), f"`pkb login {account.name}`"
    if account.secret_setting == "token":
        return f"It may have expired. Renew {setting}, or run {command} for a login that renews itself."
    provider = provider_by_host(account.host, account.user)
    is_closed = client.has_capability("LOGINDISABLED") and not client.has_capability("AUTH=PLAIN")
    if is_closed or _NO_PASSWORDS.search(refusal) or (provider and not provider.password):
        return f"It takes no passwords. Run {command}."
    hint = f"It takes {provider.password}. " if provider else ""
    has_oauth = provider.oauth if provider else client.has_capability("AUTH=XOAUTH2")
    return f"{hint}Check {setting}" + (f", or run {command}." if has_oauth else ".")


def _refusal_error(account: Account, refusal: str, remedy: str) -> ConfigError:
    return ConfigError(f'{account.server} refused the login of {account.user!r}: "{refusal}" {remedy}')
