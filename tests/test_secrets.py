import io

import keyring.backends.fail
import pytest

from pkb import secrets
from pkb.cli.secret import app
from pkb.errors import ConfigError, InvalidInput, NotFound
from pkb.secrets import is_reference, reveal

SETTING = "sources.work.password"


class MemoryKeyring(keyring.backends.fail.Keyring):
    def __init__(self):
        self.secrets = {}

    def get_password(self, service, name):
        return self.secrets.get((service, name))

    def set_password(self, service, name, secret):
        if len(secret.encode("utf-16-le")) > 2560:
            raise OSError("Windows takes no more")
        self.secrets[service, name] = secret

    def delete_password(self, service, name):
        del self.secrets[service, name]


@pytest.fixture(autouse=True)
def stored(monkeypatch):
    backend = MemoryKeyring()
    monkeypatch.setattr("keyring.core._keyring_backend", backend)
    return backend.secrets


def secret(*arguments):
    app(arguments, result_action="return_value", exit_on_error=False)


def test_a_secret_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("WORK_MAIL", "hunter2")
    assert is_reference("env://WORK_MAIL")
    assert reveal("env://WORK_MAIL", SETTING) == "hunter2"


@pytest.mark.parametrize("value", ["hunter2", "vault://hunter2", "env://", "env://NOT_SET", "keyring://none"])
def test_an_unusable_reference_names_the_setting_and_the_command_but_no_secret(value):
    with pytest.raises(ConfigError, match=f"{SETTING}.*pkb secret set") as error:
        reveal(value, SETTING)
    assert "hunter2" not in str(error.value)


def test_without_a_keyring_the_error_offers_the_environment(monkeypatch):
    monkeypatch.setattr("keyring.core._keyring_backend", keyring.backends.fail.Keyring())
    with pytest.raises(ConfigError, match=f"{SETTING}.*env://"):
        reveal("keyring://work", SETTING)


def test_a_piped_secret_is_stored_checked_and_removed_but_never_shown(monkeypatch, capsys, stored):
    monkeypatch.setattr("sys.stdin", io.StringIO(" hunter2 \r\n"))
    secret("set", "work")
    assert stored == {("pkb", "work"): " hunter2 "}
    assert reveal("keyring://work", SETTING) == " hunter2 "
    secret("check", "work")
    secret("remove", "work")
    for command in ("check", "remove"):
        with pytest.raises(NotFound):
            secret(command, "work")
    assert "hunter2" not in "".join(capsys.readouterr())


def test_a_terminal_gets_a_hidden_prompt(monkeypatch, stored):
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("getpass.getpass", lambda prompt: "typed")
    secret("set", "work")
    assert stored == {("pkb", "work"): "typed"}


def test_an_empty_secret_is_refused(monkeypatch, stored):
    monkeypatch.setattr("sys.stdin", io.StringIO("\n"))
    with pytest.raises(InvalidInput):
        secret("set", "work")
    assert stored == {}


def test_a_secret_of_any_length_replaces_any_other_and_leaves_nothing_behind(stored):
    entries = []
    for value in ("a" * 1280, "b" * 1281, "🔑" * 3000, "c" * 1800, "short", "d" * 5000):
        secrets.store("work", value)
        assert reveal("keyring://work", SETTING) == value
        entries.append(len(stored))
    assert entries == [1, 4, 6, 4, 1, 10]
    secret("remove", "work")
    assert stored == {}


@pytest.mark.parametrize("writes", range(1, 6))
def test_a_long_secret_whose_writing_is_cut_short_leaves_the_old_one(monkeypatch, stored, writes):
    def set_password(*arguments):
        if not next(allowed, False):
            raise KeyboardInterrupt
        whole(*arguments)

    secrets.store("work", "old" * 600)
    whole, allowed = MemoryKeyring.set_password, iter([True] * writes)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(MemoryKeyring, "set_password", set_password)
        secrets.store("work", "new!" * 600)
    assert secrets.stored("work") == "old" * 600
    secrets.remove("work")
    assert stored == {}


def test_a_long_secret_that_is_replaced_while_it_is_read_is_never_a_mixture(monkeypatch):
    def get_password(self, service, name):
        if name.endswith("1") and replacements:
            secrets.store("work", replacements.pop())
        return whole(self, service, name)

    secrets.store("work", "old" * 600)
    whole, replacements = MemoryKeyring.get_password, ["new" * 600]
    monkeypatch.setattr(MemoryKeyring, "get_password", get_password)
    assert secrets.stored("work") == "new" * 600


def test_the_command_that_stores_a_missing_secret_quotes_its_name():
    with pytest.raises(ConfigError, match=r"pkb secret set .my token.`"):
        reveal("env://my token", SETTING)
