"""Where pkb keeps its settings, its state and its index.

On Windows that is not AppData. A packaged app, such as Claude Desktop, and every process that it starts get a private
copy of what they create there, which no other process sees and which is erased with the app.
"""

import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import platformdirs

from pkb.errors import ConfigError
from pkb.macos import cause_of
from pkb.paths import real_path

_SETTINGS = "config.toml"
_STATE = "state/state.db"
_WINDOWS_CACHE = "Cache"
_IN_A_PACKAGE = "Packages/*/LocalCache/Local/pkb"


def config_path() -> Path:
    return (_home() or _usual(platformdirs.user_config_path, _SETTINGS)) / _SETTINGS


def state_folder() -> Path:
    return private_folder(state_path())


def state_path() -> Path:
    """Of the folder, which is not made."""
    return (_home() or _usual(platformdirs.user_data_path, _STATE)) / "state"


def cache_folder(name: str) -> Path:
    return private_folder((_home() or _usual_cache()) / name)


def profile_folder() -> Path:
    """On Windows, the same for all processes of the user, whoever has started them."""
    return Path.home() / ".pkb"


def private_folder(path: Path) -> Path:
    """Make a folder, and any missing parents, that only the user can enter."""
    try:
        for folder in reversed([folder for folder in (path, *path.parents) if not folder.is_dir()]):
            folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"Cannot create {path}: {cause_of(error, 'Set PKB_HOME to a writable folder.')}") from error
    return path


def unused_copies() -> list[Path]:
    """Settings and states on Windows that another one takes precedence over."""
    if sys.platform != "win32" or _home():
        return []
    unused = []
    for name in (_SETTINGS, _STATE):
        copies = [folder / name for folder in _windows_folders() if os.path.exists(folder / name)]
        # From within a package, its private copy shows under the usual name too.
        unused += [copy for copy in copies if not copy.samefile(copies[0])]
    return unused


def is_in_package(path: Path) -> bool:
    """Whether Windows erases it when some app is uninstalled."""
    return any(folder.match(_IN_A_PACKAGE) for folder in path.parents)


def _home() -> Path | None:
    home = os.environ.get("PKB_HOME")
    return real_path(home) if home else None


def _usual(of_platform: Callable[..., Path], held: str) -> Path:
    return _windows_folder_with(held) if sys.platform == "win32" else of_platform("pkb", appauthor=False)


def _usual_cache() -> Path:
    if sys.platform == "win32":
        return _windows_folder_with(_WINDOWS_CACHE) / _WINDOWS_CACHE
    return platformdirs.user_cache_path("pkb", appauthor=False)


def _windows_folder_with(name: str) -> Path:
    """What an earlier version has stored in AppData stays in use."""
    return next((folder for folder in _windows_folders() if os.path.exists(folder / name)), profile_folder())


def _windows_folders() -> list[Path]:
    """A private copy hides the usual folder from its app. So it comes first, by a name that every process can use."""
    app_data = platformdirs.user_data_path()
    return [profile_folder(), *_private_copies(app_data), app_data / "pkb"]


@cache
def _private_copies(app_data: Path) -> list[Path]:
    return sorted(app_data.glob(_IN_A_PACKAGE))
