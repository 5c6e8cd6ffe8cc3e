"""`pkb doctor`: tries each part of the set-up, and says how to mend what fails."""

import asyncio
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from pkb import secrets
from pkb.cli.clients import CLIENTS, ClientName
from pkb.cli.connect import server_entry
from pkb.cli.options import Folders, open_base, strip_controls
from pkb.cli.status import counted
from pkb.config import Config, SourceSettings, Upstream, config_path
from pkb.errors import ConfigError, PkbError, Unavailable

_HANDSHAKE_SECONDS = 60


class Finding(NamedTuple):
    grade: Literal["ok", "note", "FAIL"]
    text: str


Check = tuple[str, Callable[[], Finding | Coroutine[None, None, Finding] | None]]


def doctor(*, folders: Folders = ()) -> None:
    """Check the settings, sources, index, model, upstream servers, clients and both protocol eras."""
    failures = 0
    for subject, check in _checks(folders):
        try:
            outcome = check()
            finding = asyncio.run(outcome) if isinstance(outcome, Coroutine) else outcome
        except PkbError as error:
            finding = Finding("FAIL", str(error))
        if finding:
            failures += finding.grade == "FAIL"
            print(strip_controls(f"{finding.grade:<5} {subject}: {finding.text}"), flush=True)
    if failures:
        sys.exit(f"{failures} of these checks failed.")


def _checks(folders: Sequence[Path]) -> Iterator[Check]:
    yield "Settings", partial(_settings, folders)
    try:
        config = Config.load(folders)
    except ConfigError:
        return
    for setting, reference in _secrets_of(config).items():
        yield f"Secret {setting}", partial(_secret, reference, setting)
    for name, source in config.sources.items():
        yield f"Source {name}", partial(_source, name, source)
    yield "History", partial(_history, config)
    if config.sources:
        yield "Index", partial(_index, folders)
    yield "Model", partial(_model, config)
    for name, upstream in config.upstream.items():
        yield f"Upstream {name}", partial(_upstream, name, upstream)
    yield "Stateless protocol", partial(_handshake, folders, "auto")
    yield "Handshake protocol", partial(_handshake, folders, "legacy")
    for client in CLIENTS:
        yield CLIENTS[client].title, partial(_client, client)


def _settings(folders: Sequence[Path]) -> Finding:
    if not Config.load(folders).sources:
        raise ConfigError("No source is set. Run `pkb add FOLDER`, or check one with `pkb doctor --folder FOLDER`.")
    return Finding("ok", str(config_path()) if config_path().exists() else "the defaults")


def _secrets_of(config: Config) -> dict[str, str]:
    """Those that no other check uses."""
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


def _secret(reference: str, setting: str) -> Finding:
    secrets.reveal(reference, setting)
    return Finding("ok", reference)


def _source(name: str, settings: SourceSettings) -> Finding:
    from pkb.sources.opening import open_source

    with closing(open_source(name, settings)) as source:
        if next(source.listing(), None) is None:
            return Finding("note", f"{source.location} holds no files. If it should, check its `url` and `exclude`.")
        return Finding("ok", source.location)


def _history(config: Config) -> Finding:
    from pkb.changes.lost_histories import lost_histories_notice
    from pkb.sources.opening import open_state
    from pkb.state.history import ChangeLog

    folder = next((source.folder for source in config.sources.values()), None)
    with closing(open_state(config)) as state:
        state.run("SELECT 1")
        lost = folder and lost_histories_notice(ChangeLog(state, str(folder), config.history_days), folder)
    return Finding("note", lost) if lost else Finding("ok", "its database answers")


def _index(folders: Sequence[Path]) -> Finding:
    with open_base(folders, wait=False) as kb:
        kb.search("doctor")
        status = kb.status()
    if status.indexing:
        return Finding("note", f"not complete, with {counted(status)}. A server completes it, and so does `pkb sync`.")
    if problems := len(status.problems) + (status.more_problems or 0):
        return Finding("note", f"{counted(status)}; {problems:,} not read in full. `pkb status` says why.")
    return Finding("ok", counted(status))


def _model(config: Config) -> Finding:
    """It is downloaded if need be, as a server would do."""
    if not config.semantic:
        return Finding("ok", "search by meaning is off")
    from pkb.index.vectors.embedding import ENVIRONMENT
    from pkb.index.vectors.runtime import missing_runtime

    if missing := missing_runtime(config.embeddings):
        return Finding("note", f"search uses keywords alone. {missing}")
    os.environ.update(ENVIRONMENT)  # Before the hub's library loads: no telemetry, and no stored token.
    from pkb.index.vectors.encoders import open_encoder
    from pkb.index.vectors.model_files import describe_model

    [vector] = open_encoder(config.embeddings, describe_model(config.embeddings), seconds=20).encode(["doctor"])
    return Finding("ok", f"{config.embeddings.model}, {len(vector)} dimensions")


async def _upstream(name: str, settings: Upstream) -> Finding:
    from pkb.code.upstream import UpstreamServer

    server = UpstreamServer(name, settings)
    try:
        return Finding("ok", f"{len(await server.list_tools())} tools")
    finally:
        await server.close()


async def _handshake(folders: Sequence[Path], mode: str) -> Finding:
    """With the very command that `pkb connect` writes."""
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client

    entry = server_entry([str(folder) for folder in folders])
    env = {**os.environ, "PKB_SEMANTIC": "false"}
    program = StdioServerParameters(command=entry["command"], args=entry["args"], env=env)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            async with asyncio.timeout(_HANDSHAKE_SECONDS), Client(stdio_client(program, log), mode=mode) as client:
                return Finding("ok", f"{client.protocol_version}, {len((await client.list_tools()).tools)} tools")
        except Exception as error:
            log.seek(0)
            cause = log.read().strip().rpartition("\n")[2] or type(error).__name__
            raise Unavailable(f"No answer ({cause}). Run `{entry['command']} serve` to see why.") from error


def _client(name: ClientName) -> Finding | None:
    """Nothing, for a client that is not in use."""
    client, again = CLIENTS[name], f"Run `pkb connect {name}`."
    try:
        servers = client.servers(client.path().read_text("utf-8"))
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        return Finding("note", f"{client.path()} cannot be read: {error}. Mend that file.")
    entry = servers.get("pkb")
    if not isinstance(entry, dict):
        return Finding("note", f"it has no server called pkb. {again}")
    if "command" in entry and not shutil.which(str(entry["command"])):
        return Finding("FAIL", f"it starts {entry['command']}, which is not there. {again}")
    return Finding("ok", f"connected in {client.path()}")
