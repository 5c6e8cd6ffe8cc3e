"""The real Credential Manager."""

from secrets import token_hex

import pytest

from pkb import secrets

pytestmark = pytest.mark.wine


def test_a_secret_longer_than_one_entry_comes_back_whole():
    name, secret = f"test-{token_hex(4)}", "→" + token_hex(2500)
    secrets.store(name, secret)
    try:
        assert secrets.stored(name) == secret
    finally:
        secrets.remove(name)
    assert secrets.stored(name) is None
