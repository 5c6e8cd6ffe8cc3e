import io
import logging
import re
import sys
import threading

import folder_keyring
import httpx2
import pytest
import tomlkit
from login_servers import CLIENT_SECRET, oauth_provider

from pkb.cli.app import app
from pkb.sources import remote


@pytest.fixture(scope="session")
def shared_provider():
    with oauth_provider() as provider:
        yield provider


@pytest.fixture
def provider(shared_provider):
    shared_provider.reset()
    return shared_provider


@pytest.fixture(autouse=True)
def keyring(tmp_path, monkeypatch):
    """Its folder."""
    return folder_keyring.use(tmp_path / "keyring", monkeypatch)


@pytest.fixture(autouse=True)
def browser(monkeypatch):
    """It goes wherever it is sent on this machine."""
    monkeypatch.setenv("BROWSER", "stand-in")
    monkeypatch.setattr("webbrowser.open", visit)
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    monkeypatch.setattr(remote, "RETRY_PAUSES", (0, 0.01, 0.02))


def visit(url):
    while url:
        assert re.match(r"http://(127\.0\.0\.1|localhost):", url)
        url = httpx2.get(url, trust_env=False, verify=False).headers.get("Location")


@pytest.fixture
def configure(home):
    return lambda **settings: (home / "config.toml").write_text(tomlkit.dumps(settings))


class Terminal:
    """The command line in this process. It keeps all that was shown, errors included."""

    def __init__(self, capsys):
        self._capsys = capsys
        self.shown = ""

    def __call__(self, *arguments):
        """On a thread, as a test may have an event loop."""
        errors = []
        thread = threading.Thread(target=self._run, args=[list(map(str, arguments)), errors])
        thread.start()
        thread.join()
        said = "".join(self._capsys.readouterr())
        self.shown += said + "".join(map(str, errors))
        if errors:
            raise errors[0]
        return said

    def _run(self, arguments, errors):
        try:
            app(arguments, result_action="return_none", exit_on_error=False)
        except BaseException as error:
            errors.append(error)


@pytest.fixture
def pkb(capsys, caplog, home, shared_provider):
    """Afterwards, no piece of a token may be in anything shown, in the fullest log, or in any file of pkb's."""
    caplog.set_level(logging.DEBUG)
    for name in ("httpx2", "httpcore2"):
        caplog.set_level(logging.DEBUG, name)
    shared_provider.issued.clear()
    yield (terminal := Terminal(capsys))
    log = "".join(map(logging.Formatter().format, caplog.get_records("call")))
    files = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    everything = terminal.shown + log + files.decode("latin-1")
    for secret in [CLIENT_SECRET, *shared_provider.issued]:
        assert secret[:16] not in everything and secret[-16:] not in everything
