"""`pkb secret`: passwords and tokens in the system keyring."""

import getpass
import sys

from cyclopts import App

from pkb import secrets
from pkb.errors import InvalidInput, NotFound
from pkb.paths import quote_for_shell

app = App(name="secret", help="Keep passwords and tokens in the system keyring.")


@app.command(name="set")
def store(name: str, /) -> None:
    """Store a secret, typed at a hidden prompt or piped in: `pass show mail | pkb secret set mail`.

    Args:
        name: The name by which settings refer to it, as in `password = "keyring://NAME"`.
    """
    try:
        secret = getpass.getpass(f"Secret for {name}: ") if sys.stdin.isatty() else sys.stdin.read()
    except UnicodeError:
        raise InvalidInput("The secret is not UTF-8 text, so nothing was stored. Type it at the prompt.") from None
    secret = secret.rstrip("\r\n")
    if not secret:
        raise InvalidInput("The secret is empty, so nothing was stored. Type it, or pipe it in.")
    secrets.store(name, secret)
    print(f'Stored. Refer to it in the settings as "keyring://{name}".')


@app.command
def remove(name: str, /) -> None:
    """Remove a secret from the keyring.

    Args:
        name: The name that it was stored under.
    """
    secrets.remove(name)
    print(f"Removed {name}.")


@app.command
def check(name: str, /) -> None:
    """Say whether a secret is stored, without showing it.

    Args:
        name: The name that it was stored under.
    """
    if not secrets.stored(name):
        raise NotFound(f"No secret is stored as {name!r}. Run `pkb secret set {quote_for_shell(name)}`.")
    print(f"{name} is stored.")
