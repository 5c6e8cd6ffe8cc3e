"""Reads and stores secrets. Settings hold only references to them, such as `keyring://NAME`."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from pkb import keyring_entries
from pkb.errors import ConfigError, NotFound
from pkb.paths import quote_for_shell

_PIECE_CHARS = 8
"""So many characters in a row from a secret count as a piece of it."""
_LONGEST_SCANNED = 8000
_LONGEST_SHOWN = 400


def is_reference(value: str) -> bool:
    return value.startswith(("env://", "keyring://"))


def reveal(reference: str, setting: str) -> str:
    """The secret behind `env://NAME` or `keyring://NAME`. Errors name `setting`."""
    scheme, _, name = reference.partition("://")
    if not (is_reference(reference) and name):
        raise ConfigError(
            f"`{setting}` must refer to a secret, not hold it. Run `pkb secret set NAME` and set it to "
            '"keyring://NAME", or to "env://NAME" for an environment variable.'
        )
    if scheme == "env":
        if secret := os.environ.get(name):
            return secret
        raise ConfigError(
            f"`{setting}` refers to the environment variable {name}, which is empty or not set. "
            f'Set it where pkb starts, or run `pkb secret set {quote_for_shell(name)}` and use "keyring://{name}".'
        )
    if secret := stored(name, f"`{setting}`"):
        return secret
    raise ConfigError(
        f"`{setting}` refers to a secret that is not stored. Run `pkb secret set {quote_for_shell(name)}`."
    )


def reveal_in(value: str, setting: str) -> str:
    """Replaces the last word by its secret if that word is a reference, as in `Bearer keyring://github`."""
    head, space, last = value.rpartition(" ")
    return head + space + reveal(last, setting) if is_reference(last) else value


def stored(name: str, purpose: str = "the secret") -> str | None:
    """The secret of that name in the keyring, if there is one. An error calls it `purpose`."""
    with _keyring_faults(f"read {purpose}"):
        return keyring_entries.read(name)


def store(name: str, secret: str) -> None:
    with _keyring_faults("store the secret"):
        keyring_entries.write(name, secret)


def remove(name: str) -> None:
    if not discard(name):
        raise NotFound(f"No secret is stored as {name!r}. Check the name.")


def discard(name: str) -> bool:
    """Like `remove`, but a missing secret is no error. Returns whether there was one."""
    with _keyring_faults("remove the secret"):
        return keyring_entries.delete(name)


def redacted(text: str, *secrets: str) -> str:
    """A server's words as one short line of printable text, without any word that holds a piece of these secrets."""
    text = text[:_LONGEST_SCANNED]
    hidden = bytearray(len(text))
    for secret in filter(None, secrets):
        size = min(len(secret), _PIECE_CHARS)
        pieces = {secret[start : start + size] for start in range(len(secret) - size + 1)}
        for start in range(len(text)):
            if text[start : start + size] in pieces:
                hidden[start : start + size] = b"\1" * size
    words = ["[...]" if any(hidden[word.start() : word.end()]) else word[0] for word in re.finditer(r"\S+", text)]
    return "".join(filter(str.isprintable, " ".join(words)))[:_LONGEST_SHOWN]


@contextmanager
def _keyring_faults(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each backend has errors of its own, and their text may quote the secret.
        raise ConfigError(
            f"Cannot {action}: the system keyring is missing or locked ({type(error).__name__}). "
            'Unlock it and use `pkb secret set NAME`, or use "env://NAME" for an environment variable.'
        ) from None
