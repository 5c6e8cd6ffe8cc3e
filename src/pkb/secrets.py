"""Settings hold references to secrets, never the secrets themselves."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from pkb.errors import ConfigError, NotFound

_SERVICE = "pkb"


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
            f'Set it where pkb starts, or run `pkb secret set {name}` and use "keyring://{name}".'
        )
    if secret := stored(name, f"`{setting}`"):
        return secret
    raise ConfigError(f"`{setting}` refers to a secret that is not stored. Run `pkb secret set {name}`.")


def stored(name: str, purpose: str = "the secret") -> str | None:
    import keyring

    with _keyring_faults(f"read {purpose}"):
        return keyring.get_password(_SERVICE, name)


def store(name: str, secret: str) -> None:
    import keyring

    with _keyring_faults("store the secret"):
        keyring.set_password(_SERVICE, name, secret)


def remove(name: str) -> None:
    import keyring

    if stored(name) is None:
        raise NotFound(f"No secret is stored as {name!r}. Check the name.")
    with _keyring_faults("remove the secret"):
        keyring.delete_password(_SERVICE, name)


@contextmanager
def _keyring_faults(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each backend has errors of its own, and their text may quote the secret.
        raise ConfigError(
            f"Cannot {action}: the system keyring is missing or locked ({type(error).__name__}). "
            'Unlock it and use `pkb secret set NAME`, or use "env://NAME" for an environment variable.'
        ) from None
