"""The checks of `pkb doctor` that try each part of the set-up from this shell."""

import asyncio
import os
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TextIO, cast

from pkb import secrets
from pkb.cli.connect import server_entry
from pkb.cli.doctor.findings import Finding
from pkb.cli.logout import remarks_on_unused_logins
from pkb.cli.options import open_base
from pkb.cli.output import command_hint
from pkb.cli.status import describe_counts
from pkb.config import Config, SourceSettings, Upstream
from pkb.errors import ConfigError, Unavailable
from pkb.macos import protected_folder
from pkb.own_folders import config_path, is_in_package, profile_folder, state_path, unused_copies

_HANDSHAKE_SECONDS = 60


def check_settings(folders: Sequence[Path]) -> Finding:
    if not Config.load(folders).sources:
        raise ConfigError("No source is set. Run `pkb add FOLDER`, or check one with `pkb doctor --folder FOLDER`.")
    return Finding("ok", str(config_path()) if config_path().exists() else "the defaults")


def check_own_folders() -> list[Finding]:
    """Notes stray copies of pkb's folders. Windows gives a packaged app, and what it starts, a private AppData."""
    remarks = [f"{path} is not in use, since another one comes first. Move or delete it." for path in unused_copies()]
    remarks += [
        f"{path} is erased when that app is uninstalled. Move it into {profile_folder()} while no pkb runs."
        for path in (config_path(), state_path())
        if is_in_package(path)
    ]
    return [Finding("note", remark) for remark in remarks]


def check_unused_logins() -> list[Finding]:
    return [Finding("note", remark) for remark in remarks_on_unused_logins()]


def secrets_of(config: Config) -> dict[str, str]:
    """Returns the references to secrets that no other check uses, by their setting."""
    references = {
        "token": config.token,
        "summarizer.api_key": config.summarizer and config.summarizer.api_key,
        **{f"tokens.{name}.token": named.token for name, named in config.tokens.items()},
    }
    return {
        setting: value
        for setting, value in references.items()
        if isinstance(value, str) and secrets.is_reference(value)
    }


def check_secret(reference: str, setting: str) -> Finding:
    secrets.reveal(reference, setting)
    return Finding("ok", reference)


def check_source(name: str, stored: SourceSettings) -> Finding:
    from pkb.sources.opening import open_source

    with closing(open_source(name, stored)) as opened:
        if next(opened.listing(), None) is None:
            return Finding("note", f"{opened.location} holds no files. If it should, check its `url` and `exclude`.")
    if stored.folder and (place := protected_folder(stored.folder)):
        return Finding("ok", f"{opened.location}, in {place.title}, which macOS allows to each app on its own")
    return Finding("ok", opened.location)


def check_history(config: Config) -> Finding:
    from pkb.changes.history.lost_histories import lost_histories_notice
    from pkb.sources.opening import open_state
    from pkb.state.change_log import ChangeLog

    folder = next((source.folder for source in config.sources.values()), None)
    with closing(open_state(config)) as state:
        state.run("SELECT 1")
        lost = folder and lost_histories_notice(ChangeLog(state, str(folder), config.history_days), folder)
    return Finding("note", lost) if lost else Finding("ok", "its database answers")


def check_index(folders: Sequence[Path]) -> Finding:
    with open_base(folders, wait=False) as kb:
        kb.search("doctor")
        status = kb.status()
    away = {f"{source.name}:" for source in status.sources if not source.available}
    if outages := [f"{problem.id} {problem.reason}" for problem in status.problems if problem.id in away]:
        cause = f"The pkb process that last tried a source, perhaps a client's, got this error. {outages[0]}"
        return Finding("note", f"{describe_counts(status)}. {cause}")
    if status.indexing:
        remedy = "A server completes it, and so does `pkb sync`."
        return Finding("note", f"not complete, with {describe_counts(status)}. {remedy}")
    if problems := len(status.problems) + (status.more_problems or 0):
        return Finding("note", f"{describe_counts(status)}; {problems:,} not read in full. `pkb status` says why.")
    return Finding("ok", describe_counts(status))


def check_model(config: Config) -> Finding:
    """Embeds one word, after downloading the model if need be, as a server would."""
    if not config.semantic:
        return Finding("ok", "search by meaning is off")
    from pkb.index.vectors.runtime import missing_runtime
    from pkb.index.vectors.worker import HUB_ENVIRONMENT

    if missing := missing_runtime(config.embeddings):
        return Finding("note", f"search uses keywords alone. {missing}")
    os.environ.update(HUB_ENVIRONMENT)  # Before the hub's library loads: no telemetry, and no stored token.
    from pkb.index.vectors.encoders import open_encoder
    from pkb.index.vectors.model_files import describe_model

    [vector] = open_encoder(config.embeddings, describe_model(config.embeddings), seconds=20).encode(["doctor"])
    return Finding("ok", f"{config.embeddings.model}, {len(vector)} dimensions")


async def check_upstream(name: str, stored: Upstream) -> Finding:
    from pkb.code.upstream import UpstreamServer

    server = UpstreamServer(name, stored)
    try:
        return Finding("ok", f"{len(await server.list_tools())} tools")
    finally:
        await server.close()


async def check_protocol(folders: Sequence[Path], mode: str) -> Finding:
    """Starts a server with the command that `pkb connect` writes, and lists its tools."""
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client

    entry = server_entry([str(folder) for folder in folders])
    env = {**os.environ, "PKB_SEMANTIC": "false"}
    program = StdioServerParameters(command=entry["command"], args=entry["args"], env=env)
    with tempfile.TemporaryFile("w+", errors="replace") as file:
        log = cast(TextIO, cast(object, file))  # On Windows it is a wrapper with the same methods.
        try:
            async with asyncio.timeout(_HANDSHAKE_SECONDS), Client(stdio_client(program, log), mode=mode) as client:
                return Finding("ok", f"{client.protocol_version}, {len((await client.list_tools()).tools)} tools")
        except Exception as error:
            log.seek(0)
            cause = log.read().strip().rpartition("\n")[2] or type(error).__name__
            command = command_hint(entry["command"], *entry["args"])
            raise Unavailable(f"No answer ({cause}). Run {command} to see why.") from error
