"""What a refused IMAP login says."""

import base64
import traceback
from contextlib import closing

import pytest
from login_servers import refusing_imap
from servers import PASSWORD_REFERENCE, PASSWORD_VARIABLE

from pkb.config import SourceSettings
from pkb.errors import ConfigError, PkbError
from pkb.sources.base import Interrupted, Throttled
from pkb.sources.opening import open_source

SECRET = 'Zq7"wild\\mare 4411-Xk'


def refusal(capabilities, answer, key="password"):
    """The error, and what the server got."""
    with refusing_imap(capabilities, answer) as (port, received):
        settings = SourceSettings(url=f"imap://ada@127.0.0.1:{port}", **{key: PASSWORD_REFERENCE})
        with closing(open_source("work", settings)) as source, pytest.raises(PkbError) as error:
            list(source.listing())
    return error.value, received


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, SECRET)


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        ("NO [ALERT] Too many simultaneous connections. (Failure)", Throttled),
        ("NO [UNAVAILABLE] Down for an hour", Interrupted),
        ("NO [ALERT] Please log in via your web browser: https://example.org/a", ConfigError),
    ],
)
def test_the_servers_own_words_are_given_with_no_guess(answer, kind):
    error, _ = refusal("", answer)
    assert type(error) is kind and f'"{answer[3:]}"' in str(error)
    assert "app password" not in str(error) and "pkb login" not in str(error)


@pytest.mark.parametrize("words", ["Basic authentication is disabled.", "AuthFailed:LogonDenied-BasicAuthBlocked"])
def test_a_server_that_takes_no_passwords_leads_to_the_login(words):
    error, _ = refusal("AUTH=XOAUTH2", f"NO {words}")
    assert str(error).endswith(f'"{words}" It takes no passwords. Run `pkb login work`.')


def test_one_that_only_offers_oauth_too_names_both_remedies():
    error, _ = refusal("AUTH=PLAIN AUTH=XOAUTH2", "NO LOGIN failed.")
    assert str(error).endswith('"LOGIN failed." Check `sources.work.password`, or run `pkb login work`.')


def test_one_that_forbids_passwords_is_sent_none(monkeypatch):
    monkeypatch.setattr(
        "pkb.sources.imap.connection.ImapConnection._ensure_tls", lambda *arguments: None
    )  # As after TLS.
    error, received = refusal("LOGINDISABLED AUTH=XOAUTH2", "NO Unsupported")
    assert "It takes no passwords" in str(error) and received[-1].endswith("AUTHENTICATE PLAIN")


@pytest.mark.parametrize("key", ["password", "token"])
@pytest.mark.parametrize("answer", ["NO Not \33[2J\u202e{}", "BAD Not {}", "NO [LIMIT] Not {:.40}", "?? Not {}"])
def test_an_echoed_secret_and_control_characters_are_left_out(key, answer):
    error, _ = refusal("AUTH=XOAUTH2", answer, key)
    shown = "".join(traceback.format_exception(error))
    encoded = base64.b64encode(f"user=ada\1auth=Bearer {SECRET}".encode()).decode()
    assert "Not" in str(error) and str(error).isprintable()
    assert not any(piece in shown for piece in ("Zq7", "mare", "4411-", encoded[28:40]))
