from contextlib import closing

import pytest
import servers
from team_servers import postgres, s3  # noqa: F401

from pkb.config import SourceSettings
from pkb.sources import remote


@pytest.fixture(autouse=True)
def password_and_short_pauses(monkeypatch):
    monkeypatch.setenv(servers.PASSWORD_VARIABLE, servers.PASSWORD)
    monkeypatch.setattr(remote, "RETRY_PAUSES", (0, 0.01, 0.02))


@pytest.fixture
def share(rclone, tmp_path):
    """An empty folder on the WebDAV server, and the server's port."""
    folder, port = rclone
    (folder / tmp_path.name).mkdir()
    return folder / tmp_path.name, port


@pytest.fixture
def connect(enter):
    def connect(kind, url, **settings):
        settings = SourceSettings(url=url, **{"password": servers.PASSWORD_REFERENCE} | settings)
        return enter(closing(kind("far", settings)))

    return connect
