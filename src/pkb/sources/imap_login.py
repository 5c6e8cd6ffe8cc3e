"""Logging in to an IMAP server, and saying why that failed."""

import re

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, LoginError

from pkb.sources.base import Interrupted, Throttled
from pkb.sources.imap_throttling import pause_asked_in
from pkb.sources.remote import Account

# Response codes (RFC 5530) of a login that failed through no fault of the password.
_TRY_LATER = re.compile(r"\[(UNAVAILABLE|INUSE|SERVERBUG)\]")


def log_in(client: IMAPClient, account: Account) -> None:
    if not account.user:
        raise account.mend("user", f"{account.server} needs a login name")
    secret = account.secret()
    try:
        if account.secret_key == "token":
            client.oauth2_login(account.user, secret)
        elif re.fullmatch(r"[\w.@+-]+", account.user, re.ASCII) and re.fullmatch(r"[ -~]+", secret):
            client.login(account.user, secret)
        else:  # LOGIN, which every server has, cannot carry other characters.
            client.plain_login(account.user, secret)
    except LoginError as error:
        # The server's own words are left out, as they may quote what it was sent.
        if seconds := pause_asked_in(str(error)):
            raise Throttled(f"{account.server} takes no login right now.", seconds) from None
        if isinstance(error.__context__, IMAPClientAbortError) or _TRY_LATER.search(str(error)):
            raise Interrupted(f"{account.server} takes no login right now. Try later.") from None
        raise account.login_refused() from None
