"""A keyring that several processes share, with the limit of Windows' own. It has a file for each entry."""

import os
from pathlib import Path
from urllib.parse import quote

from keyring.backend import KeyringBackend

VARIABLE = "TEST_KEYRING_FOLDER"


class FolderKeyring(KeyringBackend):
    priority = 0

    def get_password(self, service, name):
        try:
            return _path(name).read_bytes().decode()
        except FileNotFoundError:
            return None

    def set_password(self, service, name, secret):
        if len(secret.encode("utf-16-le")) > 2560:
            raise OSError(1783, "The stub received bad data")
        scratch = _path(f"{name}.{os.getpid()}")
        scratch.write_bytes(secret.encode())
        scratch.replace(_path(name))

    def delete_password(self, service, name):
        _path(name).unlink()


def _path(name):
    return Path(os.environ[VARIABLE], quote(name, safe=""))


def use(folder, monkeypatch):
    """In this process and its children."""
    folder.mkdir()
    monkeypatch.setenv(VARIABLE, str(folder))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "folder_keyring.FolderKeyring")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
    monkeypatch.setattr("keyring.core._keyring_backend", FolderKeyring())
    return folder
