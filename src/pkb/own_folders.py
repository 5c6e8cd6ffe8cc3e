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
from pkb.macos import describe_os_error
from pkb.paths import real_path

_SETTINGS = "config.toml"
_STATE = "state/state.db"
_WINDOWS_CACHE = "Cache"
_IN_A_PACKAGE = "Packages/*/LocalCache/Local/pkb"


def config_path() -> Path:
    return (_pkb_home() or _default_folder(platformdirs.user_config_path, _SETTINGS)) / _SETTINGS


def state_folder() -> Path:
    return private_folder(state_path())


def state_path() -> Path:
    """Like `state_folder`, but the folder is not created."""
    return (_pkb_home() or _default_folder(platformdirs.user_data_path, _STATE)) / "state"


def cache_folder(name: str) -> Path:
    return private_folder((_pkb_home() or _default_cache_folder()) / name)


def profile_folder() -> Path:
    """pkb's folder on Windows. It is the same for all processes of the user, whichever app has started them."""
    return Path.home() / ".pkb"


def private_folder(path: Path) -> Path:
    """Make a folder, and any missing parents, that only the user can enter."""
    try:
        missing = [folder for folder in (path, *path.parents) if not folder.is_dir()]
        for folder in reversed(missing):
            folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        cause = describe_os_error(error, "Set PKB_HOME to a writable folder.")
        raise ConfigError(f"Cannot create {path}: {cause}") from error
    return path


def unused_copies() -> list[Path]:
    """On Windows, the settings files and states that are ignored because another copy comes first."""
    if sys.platform != "win32" or _pkb_home():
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


def _pkb_home() -> Path | None:
    home = os.environ.get("PKB_HOME")
    return real_path(home) if home else None


def _default_folder(platform_folder: Callable[..., Path], file: str) -> Path:
    """The folder for `file` where PKB_HOME is not set."""
    return _windows_folder_with(file) if sys.platform == "win32" else platform_folder("pkb", appauthor=False)


def _default_cache_folder() -> Path:
    if sys.platform == "win32":
        return _windows_folder_with(_WINDOWS_CACHE) / _WINDOWS_CACHE
    return platformdirs.user_cache_path("pkb", appauthor=False)


def _windows_folder_with(name: str) -> Path:
    """The first folder that has `name`, or else the profile's. So what 0.1.0 has stored in AppData stays in use."""
    return next((folder for folder in _windows_folders() if os.path.exists(folder / name)), profile_folder())


def _windows_folders() -> list[Path]:
    """The folders that may hold pkb's files, in the order of preference.

    A packaged app sees its private copy in place of the folder in AppData. So the copy comes before that folder, under
    its real path, at which every other process finds it too.
    """
    app_data = platformdirs.user_data_path()
    return [profile_folder(), *_private_copies(app_data), app_data / "pkb"]


@cache
def _private_copies(app_data: Path) -> list[Path]:
    return sorted(app_data.glob(_IN_A_PACKAGE))
