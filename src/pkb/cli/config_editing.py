"""Edits config.toml, keeping its comments and layout."""

from collections.abc import Iterator
from contextlib import contextmanager

import tomlkit
from pydantic import ValidationError

from pkb.config import Config, config_path, describe_settings, private_folder
from pkb.errors import ConfigError
from pkb.sources.folder.durable import read_attributes, replace_file
from pkb.state.database import file_lock


@contextmanager
def editing_config() -> Iterator[tomlkit.TOMLDocument]:
    """Yields the settings to change, under a lock, and saves them afterwards if they are valid."""
    path = config_path().resolve()
    with file_lock(private_folder(config_path().parent) / "config.lock"):
        try:
            document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
        except (OSError, ValueError) as error:
            raise ConfigError(f"Cannot read {path}: {error}. Mend that file.") from error
        yield document
        try:
            Config.model_validate(document.unwrap())
            attributes = read_attributes(path) if path.exists() else {"mode": 0o600}
            replace_file(path, tomlkit.dumps(document).encode(), attributes)
        except ValidationError as error:
            faults = describe_settings(error)
            raise ConfigError(f"Nothing was saved. Mend these settings in {path}: {faults}") from error
        except OSError as error:
            raise ConfigError(f"Cannot save {path}: {error.strerror}.") from error
