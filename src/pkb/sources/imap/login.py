"""Logging in to an IMAP server, and saying why that failed."""

import re
import shlex
from base64 import b64encode
from typing import TYPE_CHECKING

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, LoginError

from pkb import secrets
from pkb.errors import ConfigError
from pkb.login.stored import StoredLogin
from pkb.sources.base import Interrupted, Throttled
from pkb.sources.imap.failures import pause_asked_in
from pkb.sources.imap.providers import provider_at
from pkb.sources.remote import Account

if TYPE_CHECKING:
    from pkb.login.login import Login

# Response codes (RFC 5530) of a login that failed through no fault of the password.
_TRY_LATER = re.compile(r"\[(UNAVAILABLE|INUSE|SERVERBUG)\]")
_NO_PASSWORDS = re.compile(r"basic ?auth", re.IGNORECASE)


def log_in(client: IMAPClient, account: Account) -> None:
    """With what `pkb login` has stored for this very account, or else with the secret in the settings."""
    if not account.user:
        raise account.mend("user", f"{account.server} needs a login name")
    if account.token_to_try:
        _log_in_with_oauth(client, account, account.token_to_try)
    elif (login := _stored_login(account)) and (token := login.access_token()):
        _log_in_with_oauth(client, account, token, login)
    elif not account.has_secret:
        raise ConfigError(f"{account.user} is not logged in at {account.server}. {next_step(account)}")
    elif refusal := _attempt(client, account, account.secret(), is_token=account.secret_key == "token"):
        raise _refused(account, refusal, _remedy(client, account, refusal))


def next_step(account: Account) -> str:
    """For an account that has no way to log in yet."""
    provider = provider_at(account.host, account.user)
    log_in = f"Run `pkb login {account.name}`"
    user = ["--user", account.user] if account.settings.user else []
    update = shlex.join(["pkb", "add", account.settings.url, *user, "--password", f"keyring://{account.name}"])
    store = f"run `pkb secret set {account.name}` and `{update}`"
    if account.settings.login or (provider and not provider.password):
        return f"{log_in}."
    if not provider:
        return f"For a password, {store}. For OAuth, run `pkb login {account.name}`."
    if provider.oauth:
        return f"{log_in}. Or, for {provider.password}, {store}."
    return f"It takes {provider.password}: {store}."


def _stored_login(account: Account) -> "Login | None":
    if not StoredLogin("source", account.name).was_made:
        return None
    from pkb.login.mail import mail_login

    return mail_login(account.name, account.identity, ca_file=account.settings.ca_file)


def _log_in_with_oauth(client: IMAPClient, account: Account, token: str, login: "Login | None" = None) -> None:
    refusal = _attempt(client, account, token, is_token=True)
    if refusal and login and (renewed := login.access_token(rejected=token)):
        refusal = _attempt(client, account, renewed, token, is_token=True)
    if refusal:
        command = StoredLogin("source", account.name).command()
        raise _refused(account, refusal, f"Check that IMAP is turned on for it, and run {command} as that user.")


def _attempt(client: IMAPClient, account: Account, secret: str, *sent_before: str, is_token: bool) -> str | None:
    """Gives the words of a refusal, fit to be shown. It raises if the server is only busy."""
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
    # Raised out here, these have no context, which would quote the server unredacted.
    answer = cause.args[0].decode(errors="replace") if isinstance(cause.args[0], bytes) else str(cause)
    words = secrets.redacted(answer, *(form for each in (secret, *sent_before) for form in _as_sent(user, each)))
    if seconds := pause_asked_in(answer):
        raise Throttled(f'{account.server} takes no login right now: "{words}"', seconds)
    if isinstance(cause, IMAPClientAbortError) or _TRY_LATER.search(answer):
        raise Interrupted(f'{account.server} takes no login right now: "{words}" Try later.')
    return words or "NO"


def _can_use_login(client: IMAPClient, user: str, password: str) -> bool:
    """Every server has that command unless it says otherwise, but it cannot carry all characters."""
    is_plain = re.fullmatch(r"[\w.@+-]+", user, re.ASCII) and re.fullmatch(r"[ -~]+", password)
    return bool(is_plain) and not client.has_capability("LOGINDISABLED")


def _xoauth2(user: str, token: str) -> str:
    return f"user={user}\1auth=Bearer {token}\1\1"


def _as_sent(user: str, secret: str) -> list[str]:
    """The forms in which a server may echo it."""
    encoded = [b64encode(message.encode()).decode() for message in (_xoauth2(user, secret), f"\0{user}\0{secret}")]
    quoted = re.sub(r'["\\]', r"\\\g<0>", secret)
    return [secret, quoted, repr(secret.encode())[2:-1], repr(quoted.encode())[2:-1], *encoded]


def _remedy(client: IMAPClient, account: Account, refusal: str) -> str:
    setting, log_in = account.setting(account.secret_key), f"`pkb login {account.name}`"
    if account.secret_key == "token":
        return f"It may have expired. Renew {setting}, or run {log_in} for a login that renews itself."
    provider = provider_at(account.host, account.user)
    is_closed = client.has_capability("LOGINDISABLED") and not client.has_capability("AUTH=PLAIN")
    if is_closed or _NO_PASSWORDS.search(refusal) or (provider and not provider.password):
        return f"It takes no passwords. Run {log_in}."
    hint = f"It takes {provider.password}. " if provider else ""
    has_oauth = provider.oauth if provider else client.has_capability("AUTH=XOAUTH2")
    return f"{hint}Check {setting}" + (f", or run {log_in}." if has_oauth else ".")


def _refused(account: Account, refusal: str, remedy: str) -> ConfigError:
    return ConfigError(f'{account.server} refused the login of {account.user!r}: "{refusal}" {remedy}')
